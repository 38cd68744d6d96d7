"""A service and a cluster that are small enough to work out by hand.

The policy passes its signal through, every 10 seconds, with no lag and a start-up of one second.
So a value that appears at second 100 is decided at 100, and is billed and served from 101.
"""

import numpy as np

from core.formats.policies import read_policy
from core.formats.tabular import read_table
from core.formats.tiers import read_tiers
from core.scaling.policy import PolicySource
from core.scaling.series import Series
from core.scaling.world import Signal, Workload, World
from core.workspace import Service, Workspace
from tests.core.resources.clusters import cluster_of

POLICY = """job "NAME" {
  group "NAME" {
    scaling {
      min = 1
      max = 20
      policy {
        cooldown = "1s"
        check "load" {
          query = "avg_cpu"
          strategy "pass-through" {}
        }
      }
    }
  }
}
"""
SURGE = {0: 2, 100: 9, 200: 3}
# web holds 2 of the 12 cores and db 4, so 6 more of web fit: a room of 8.
HOSTS = "host,cpu,mem_mb,rack\na,4,8000,r1\nb,4,8000,r1\nc,4,8000,r2\n"
ALLOCATIONS = """id,job,host,status,cpu,mem_mb,tier,bucket
web-0,web,a,RUNNING,1,100,0,shop
web-1,web,b,RUNNING,1,100,0,shop
db-0,db,a,RUNNING,2,100,0,shop
db-1,db,c,RUNNING,2,100,0,data
etl-0,etl,,PENDING,1,100,0,data
etl-1,etl,,PENDING,1,100,0,data
"""
# shop uses 4 of its 6 cores, so 4 of web are guaranteed. 11 - 6 - 2 = 3 remain, so 7 are admitted.
TIERS = "tier,bucket,cpu,mem_mb\n0,,11,9000\n0,shop,6,2000\n0,data,2,2000\n"


def service(steps=SURGE, name="web", start=0):
    """A load that takes these values from these seconds, over 1,000 seconds."""
    source = PolicySource(file_name="job.nomad", content=POLICY.replace("NAME", name).encode())
    times, values = np.array([*steps, 999]), np.array([*steps.values(), steps[max(steps)]], float)
    series = Series(name="load", times=times + start, values=values)
    policy = read_policy(source)
    return Service(
        source=source,
        current=policy,
        candidate=policy,
        series=(series,),
        workload=Workload(signals=(Signal(series=series, kind="independent", capacity=1),)),
        world=World(initial=steps[0], startup_s=1, lag_s=0, hold_s=1000, progress_deadline_s=300),
    )


def tiers(text=TIERS):
    return read_tiers(read_table(text.encode(), "tiers.csv"))


def workspace(*services, hosts=HOSTS, allocations=ALLOCATIONS, **parts):
    cluster = cluster_of(hosts, allocations)
    return Workspace(services=services or (service(),), cluster=cluster, **parts)
