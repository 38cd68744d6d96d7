import pytest

from core.resources import explain
from core.resources.amounts import named_amount
from core.resources.usage import usage
from tests.core.resources.clusters import cluster_of, fit_of


@pytest.mark.parametrize(
    ("resource", "value", "text"),
    [
        ("cpu", 1, "1 core"),
        ("gpu", 0.5, "0.5 GPUs"),
        ("mem", 1500, "1,500 MB of memory"),
        ("mem", 4096, "4 GB of memory"),
        ("mem", 30_844, "30.1 GB of memory"),
        ("disk", 4709 * 1024, "4.6 TB of disk"),
    ],
)
def test_amounts_are_in_the_handiest_unit(resource, value, text):
    assert named_amount(resource, value) == text


def test_a_rule_that_closes_most_hosts_is_named():
    cluster = cluster_of("host,cpu,gpu\na,4,0\nb,4,1\nc,4,1\n")
    assert explain.demand_in_words(fit_of(cluster, cpu=1)) == (
        "Each instance needs 1 core. "
        "One rule closes 2 of 3 hosts to it: “GPU hosts are kept for GPU work”."
    )
    assert "closes" not in explain.demand_in_words(fit_of(cluster, cpu=1, gpu=1))


def test_the_rule_that_refuses_comes_first():
    result = fit_of(cluster_of("host,cpu,mem_mb\na,4,512\n"), cpu=1, mem=1024)
    _, rows = explain.check_rows(explain.check_host(result, "a"))
    assert [row[2] for row in rows] == ["✗ refuses", "allows 4", "passes", "passes"]


def test_what_allocations_hold_includes_the_revocable():
    cluster = cluster_of("host,cpu\na,8\n", "id,host,cpu,revocable\nx,a,1,true\ny,a,2,false\n")
    assert explain.held_in_words(usage(cluster)) == "Those that are placed hold 3 cores."


def test_failure_domains_are_found_in_any_letter_case():
    hosts = cluster_of("host,cpu,AZ,model,Rack\na,4,z,m,r\n").hosts
    assert [name.lower() for name in hosts.failure_domains] == ["host", "rack", "az"]
