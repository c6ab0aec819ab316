"""Reading and writing the files that people have. `docs/data-formats.md` is the manual."""

from licchavi.files.dataset import Dataset
from licchavi.files.reading import read_answers, read_dataset
from licchavi.files.side_tables import (
    read_item_features,
    read_items,
    read_user_facts,
    read_voting_rights,
)
from licchavi.files.writing import write_csv

__all__ = [
    "Dataset",
    "read_answers",
    "read_dataset",
    "read_item_features",
    "read_items",
    "read_user_facts",
    "read_voting_rights",
    "write_csv",
]
