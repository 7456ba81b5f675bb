import pytest

from hidec.ingest.taxonomies.files import read_taxonomy
from samples import file


@pytest.fixture
def read(tmp_path):
    """Each id's path, from a file with this content."""

    def read(content, name="t.csv"):
        tree = read_taxonomy(file(tmp_path, name, content))
        return dict(zip(tree.label_index, tree.names(tree.node_of_label), strict=True))

    return read
