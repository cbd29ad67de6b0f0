"""Routes that recommend, rank, search and explain."""

from edgewise.api.api_services import ApiServices
from edgewise.api.routing import CATALOG_PATH, declare_route
from edgewise.data import Document
from edgewise.errors import Forbidden
from edgewise.schemas import queries, responses
from edgewise.services.request_times import TimestampConverter
from edgewise.serving import (
    entities,
    graph_queries,
    keyphrases,
    next_items,
    recommendation,
    results,
    search,
    similarity,
)
from edgewise.serving.ranking_options import RankingOptions
from edgewise.storage.registry.keys import ApiKey

#: The `RankingOptions` field of each request field, except `at`, which needs a conversion.
_OPTION_BY_REQUEST_FIELD = {
    "k": "k",
    "offset": "offset",
    "filter": "filter_expression",
    "allow": "allowed_ids",
    "exclude": "excluded_ids",
    "boost": "boosts",
    "cap": "caps",
    "diversity": "diversity",
    "explain": "explain",
}


@declare_route(
    "GET", f"{CATALOG_PATH}/recommendations", "get_recommendations", responses.ItemList, scope="read"
)
def get_recommendations(
    services: ApiServices, key: ApiKey, catalog_name: str, query: queries.RecommendationQuery
) -> results.ItemList:
    """Recommend unseen items for a user or a history."""
    _authorize_explanation(key, query)
    return recommendation.recommend_items(
        services.context,
        catalog_name,
        _build_options(services, catalog_name, query),
        user_id=query.user,
        history=query.history,
        model_name=query.model,
        include_seen=query.include_seen,
    )


@declare_route(
    "POST", f"{CATALOG_PATH}/recommendations", "post_recommendations", responses.ItemList, scope="read"
)
def post_recommendations(
    services: ApiServices, key: ApiKey, catalog_name: str, body: queries.RecommendationQuery
) -> results.ItemList:
    """Recommend items as GET does, for parameters that are too long for a query string."""
    return get_recommendations(services, key, catalog_name, body)


@declare_route("POST", f"{CATALOG_PATH}/rank", "post_rank", responses.Ranking, scope="read")
def rank_items(
    services: ApiServices, key: ApiKey, catalog_name: str, body: queries.RankQuery
) -> results.RankedItemList:
    """Rank the given items for a user or a history."""
    _authorize_explanation(key, body)
    return recommendation.rank_items(
        services.context,
        catalog_name,
        _build_options(services, catalog_name, body),
        item_ids=body.items,
        user_id=body.user,
        history=body.history,
        model_name=body.model,
        reveal_seen=_can_read_history(key, body),
    )


@declare_route("GET", f"{CATALOG_PATH}/similar", "get_similar", responses.ItemList, scope="read")
def get_similar_items(
    services: ApiServices, catalog_name: str, query: queries.SimilarItemsQuery
) -> results.ItemList:
    """Find the items most similar to an item."""
    return similarity.find_similar_items(
        services.context,
        catalog_name,
        _build_options(services, catalog_name, query),
        item_id=query.item,
        model_name=query.model,
        exclude_linked=query.exclude_linked,
    )


@declare_route("GET", f"{CATALOG_PATH}/together", "get_together", responses.ItemList, scope="read")
def get_cooccurring_items(
    services: ApiServices, catalog_name: str, query: queries.CooccurrenceQuery
) -> results.ItemList:
    """Find the items that the users of an item also interacted with."""
    options = _build_options(services, catalog_name, query)
    return graph_queries.find_cooccurring_items(
        services.context, catalog_name, options, item_id=query.item, event_type=query.type
    )


@declare_route("GET", f"{CATALOG_PATH}/next", "get_next", responses.ItemList, scope="read")
def get_next_items(
    services: ApiServices, catalog_name: str, query: queries.RelatedItemsQuery
) -> results.ItemList:
    """Find the items that most often follow an item in user histories."""
    options = _build_options(services, catalog_name, query)
    return next_items.find_next_items(services.context, catalog_name, options, query.item)


@declare_route("GET", f"{CATALOG_PATH}/neighbourhood", "get_neighbourhood", responses.Path, scope="read")
def get_neighborhood(services: ApiServices, catalog_name: str, query: queries.ItemQuery) -> results.Subgraph:
    """Get an item's neighbors in the graph."""
    return graph_queries.build_neighborhood(services.context, catalog_name, query.item, query.k)


@declare_route("GET", f"{CATALOG_PATH}/users/similar", "get_similar_users", responses.UserList, scope="users")
def get_similar_users(
    services: ApiServices, catalog_name: str, query: queries.UserIdQuery
) -> results.UserList:
    """Find the users most similar to a user."""
    return graph_queries.find_similar_users(services.context, catalog_name, query.user, query.k)


@declare_route("GET", f"{CATALOG_PATH}/users/history", "get_history", responses.History, scope="users")
def get_history(services: ApiServices, catalog_name: str, query: queries.UserIdQuery) -> results.EventList:
    """List a user's latest events."""
    return graph_queries.list_user_events(services.context, catalog_name, query.user, query.k)


@declare_route(
    "GET", f"{CATALOG_PATH}/entities/related", "get_related_entities", responses.EntityList, scope="read"
)
def get_related_entities(
    services: ApiServices, catalog_name: str, query: queries.EntityQuery
) -> results.EntityList:
    """Find the entities most related to an entity."""
    return entities.find_related_entities(services.context, catalog_name, query.entity, query.k)


@declare_route("POST", f"{CATALOG_PATH}/suggestions", "suggest_citations", responses.ItemList, scope="read")
def suggest_citations(
    services: ApiServices, catalog_name: str, body: queries.SuggestionQuery
) -> results.ItemList:
    """Suggest citations for a draft."""
    return similarity.suggest_citations(
        services.context,
        catalog_name,
        _build_options(services, catalog_name, body),
        document=_build_document(body),
        references=body.references,
        model_name=body.model,
    )


@declare_route("GET", f"{CATALOG_PATH}/search", "get_search", responses.ItemList, scope="read")
def search_items(services: ApiServices, catalog_name: str, query: queries.SearchQuery) -> results.ItemList:
    """Search items by text, semantic similarity, author or id."""
    return search.search_items(
        services.context, catalog_name, _build_options(services, catalog_name, query), query.q
    )


@declare_route("GET", f"{CATALOG_PATH}/keyphrases", "get_keyphrases", responses.PhraseList, scope="read")
def get_item_keyphrases(
    services: ApiServices, catalog_name: str, query: queries.ItemQuery
) -> results.PhraseList:
    """Extract the keyphrases of an item."""
    return keyphrases.extract_item_keyphrases(services.context, catalog_name, query.item, query.k)


@declare_route("POST", f"{CATALOG_PATH}/keyphrases", "extract_keyphrases", responses.PhraseList, scope="read")
def extract_keyphrases(
    services: ApiServices, catalog_name: str, body: queries.DocumentQuery
) -> results.PhraseList:
    """Extract the keyphrases of the given text."""
    return keyphrases.extract_text_keyphrases(services.context, catalog_name, _build_document(body), body.k)


@declare_route(
    "GET", f"{CATALOG_PATH}/keyphrases/items", "get_keyphrase_items", responses.ItemList, scope="read"
)
def get_keyphrase_items(
    services: ApiServices, catalog_name: str, query: queries.KeyphraseItemsQuery
) -> results.ItemList:
    """Find the items that have a keyphrase."""
    options = _build_options(services, catalog_name, query)
    return keyphrases.find_keyphrase_items(services.context, catalog_name, options, query.phrase)


def _build_options(
    services: ApiServices, catalog_name: str, parameters: queries.RankingParameters
) -> RankingOptions:
    """Map only the fields that are present, because an absent `allow` differs from an empty one."""
    options = {
        _OPTION_BY_REQUEST_FIELD[field]: getattr(parameters, field)
        for field in parameters.model_fields_set
        if field in _OPTION_BY_REQUEST_FIELD
    }
    if parameters.at:
        converter = TimestampConverter(services.context, catalog_name)
        options["timestamp"] = converter.convert_to_utc(parameters.at).timestamp()
    return RankingOptions(**options)


def _build_document(query: queries.DocumentQuery) -> Document:
    return Document(query.title, query.text, query.authors)


def _can_read_history(key: ApiKey, parameters: queries.UserParameters) -> bool:
    return parameters.user is None or key.has_scope("users")


def _authorize_explanation(key: ApiKey, query: queries.RecommendationQuery | queries.RankQuery) -> None:
    if query.explain and not _can_read_history(key, query):
        raise Forbidden(
            "`explain` with `user` needs a key with the scope users, because reasons name items of the history."
        )
