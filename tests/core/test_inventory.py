from core.inventory import headline, inventory
from sample_data.company import load_workspace


def test_the_headline_never_passes_the_sample_off_as_the_users():
    sample = load_workspace()
    assert headline(inventory(sample)).startswith("Only synthetic sample data")
    own = sample.with_series(sample.service.series)
    assert headline(inventory(own)) == "Your metrics are loaded; the rest is still sample data."
    bare = own.replace(cluster=None, events=None, tiers=None)
    assert headline(inventory(bare)) == "Your metrics are loaded; the policy is still sample data."
