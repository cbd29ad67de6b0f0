// Reads the version and edition of the server.
// Parameters: none.
// Returns: server.
CALL dbms.components() YIELD name, versions, edition WHERE name = 'Neo4j Kernel'
RETURN versions[0] + ' ' + edition AS server
