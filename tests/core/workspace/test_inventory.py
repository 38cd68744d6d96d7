from core.workspace.inventory import inventory, sentences
from sample_data.company import load_workspace


def headline(workspace):
    return sentences(inventory(workspace))[0]


def test_the_headline_never_passes_the_sample_off_as_the_users():
    sample = load_workspace()
    assert headline(sample) == "Only synthetic sample data is loaded."
    own = sample.with_series(sample.service.series)
    assert headline(own) == "Your metrics are loaded; the rest is still sample data."
    bare = own.replace(cluster=None, events=None, tiers=None)
    assert headline(bare) == "Your metrics are loaded; the policy is still sample data."
    assert headline(bare.with_series(())) == "Only the synthetic sample's policy is loaded."
