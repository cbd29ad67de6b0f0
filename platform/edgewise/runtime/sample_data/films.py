"""Synthetic films, and views by users who each prefer two genres."""

import random
from datetime import UTC, datetime, timedelta
from itertools import product

#: The comma-separated subjects and locations from which each genre's titles are built.
_GENRES = {
    "Science fiction": ("Orbit, Starship, Signal, Android, Colony", "Mars, Andromeda, the Void, Titan"),
    "Western": (
        "Sheriff, Outlaw, Stagecoach, Gunfighter, Ranch",
        "Dry Gulch, Red Canyon, Dust Creek, the Mesa",
    ),
    "Romance": ("Kiss, Wedding, Love Letter, Waltz, Promise", "Paris, Verona, Springtime, Lisbon"),
    "Horror": ("Ghost, Curse, Vampire, Scream, Crypt", "Black Manor, the Fog, Raven Hollow, Midnight"),
    "Crime": ("Heist, Detective, Alibi, Ransom, Informant", "Chicago, the Docks, Precinct Nine, Soho"),
    "Animation": (
        "Penguin, Little Dragon, Teddy, Brave Mouse, Puppy",
        "Toyland, Candy Hill, Cloud Town, Acorn Wood",
    ),
}
_USER_COUNT = 400

type Records = list[dict[str, str]]


def generate_tables(rng: random.Random) -> dict[str, Records]:
    """Return the rows of the tables `films` and `views`."""
    films = _generate_films()
    return {"films": films, "views": _generate_views(rng, films)}


def _generate_films() -> Records:
    films: Records = []
    for genre, (subjects, locations) in _GENRES.items():
        for subject, location in product(subjects.split(", "), locations.split(", ")):
            title = f"The {subject} of {location}"
            films.append({"id": f"f{len(films) + 1}", "title": title, "categories": genre})
    return films


def _generate_views(rng: random.Random, films: Records) -> Records:
    popularities = [rng.uniform(0.5, 2) for _ in films]
    views = []
    for user_id in range(1, _USER_COUNT + 1):
        primary_genre, secondary_genre = rng.sample(list(_GENRES), 2)
        genre_weights = {primary_genre: 40, secondary_genre: 8}
        film_weights = [
            popularity * genre_weights.get(film["categories"], 1)
            for film, popularity in zip(films, popularities, strict=True)
        ]
        sampled_films = rng.choices(films, film_weights, k=rng.randint(10, 20))
        timestamp = datetime(2024, 1, 1, tzinfo=UTC)
        for item_id in dict.fromkeys(film["id"] for film in sampled_films):
            timestamp += timedelta(hours=rng.randint(1, 200))
            views.append({"user": str(user_id), "item": item_id, "at": timestamp.isoformat()})
    return views
