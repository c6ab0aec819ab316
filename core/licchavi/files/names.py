"""The usual names of columns."""

import re
import unicodedata
from functools import lru_cache


@lru_cache(maxsize=2**14)
def plain(name: str) -> str:
    """A name without its letter case, spaces and punctuation: `User ID` becomes `userid`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def _tiers(*tiers: str) -> list[set[str]]:
    return [set(tier.split()) for tier in tiers]


def _each(nouns: str, *patterns: str) -> str:
    return " ".join(pattern.format(noun) for noun in nouns.split() for pattern in patterns)


_PEOPLE = (
    "user voter participant respondent rater reviewer customer member person subject judge "
    "annotator worker account"
)
_THINGS = (
    "item movie film product video book song track game joke statement question proposal "
    "candidate option alternative"
)
_SIDES = f"{_THINGS} model entity player team object stimulus"

# For each role, sets of plain names from the surest to the least sure.
USUAL_NAMES = {
    "user": _tiers(
        "user",
        "userid",
        _each(_PEOPLE, "{}id") + " uid publicusername responseid",
        _PEOPLE + " username",
    ),
    "item": _tiers("item", "itemid", _each(_THINGS, "{}id") + " commentid iid isbn asin", _THINGS),
    "value": _tiers(
        "value", "rating score vote answer response stars grade bookrating preference comparison"
    ),
    "item_a": _tiers("itema", _each(_SIDES, "{}a", "{}1", "left{}"), "left first a"),
    "item_b": _tiers("itemb", _each(_SIDES, "{}b", "{}2", "right{}"), "right second b"),
    "winner": _tiers("winner", "winnerid chosen preferred better choice"),
    "loser": _tiers("loser", "loserid rejected worse notchosen"),
    "time": _tiers(
        "timestamp",
        "time datetime",
        "updatedat modified recordeddate completiontime submittedat",
        "date createdat created ratedat votedat weekdate enddate tstamp ts unixtime",
    ),
    "criterion": _tiers("criterion criteria"),
    "voting_right": _tiers(
        "votingright votingrights", "trustscore trust weight votingweight right rights", "value"
    ),
    "text": _tiers("text", "commentbody statement question title", "name label", "description"),
    # Trusted only where a table has one row for each user or item.
    "key": _tiers("id", "name", "email emailaddress"),
}

ALL_USUAL_NAMES = {
    name for tiers in USUAL_NAMES.values() for tier in tiers for name in tier if len(name) > 1
}
