"""Small clusters, written as the plain tables."""

from core.formats.cluster.files import parse, read_cluster
from core.formats.typed import parse_constraint, parse_limit
from core.resources.demand import FitRules, WhatIf
from core.resources.fit import fit
from core.resources.what_ifs import demand_for


def cluster_of(hosts, allocations=None):
    documents = [parse(allocations.encode(), "allocations.csv")] if allocations else []
    return read_cluster([parse(hosts.encode(), "hosts.csv")], documents)


def fit_of(cluster, *limits, only="", rules=None, **what_if):
    constraints = [parse_constraint(only)] if only else []
    changes = WhatIf(limits=list(map(parse_limit, limits)), constraints=constraints, **what_if)
    return fit(cluster, demand_for(cluster, changes), rules or FitRules())


def by_host(result):
    return {row.host: (row.fits, row.limited_by) for row in result.table().itertuples()}
