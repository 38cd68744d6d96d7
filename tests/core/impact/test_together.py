from core.impact import remedies, words
from core.impact.assess import assess
from core.resources.demand import JobDefinition, Size, ValueConstraint, WhatIf
from tests.core.impact.cases import service, workspace

# Six cores are free. web takes one an instance and db two, and each has two placed.
WEB = service({0: 2, 100: 6, 300: 2})


def together(*services, **parts):
    return assess(workspace(*services, **parts)).together()[0]


def test_peaks_that_coincide_can_each_fit_alone_and_not_together():
    found = together(WEB, service({0: 2, 200: 4, 500: 2}, "db"))
    assert found.coincidences == ((("web", "db"), 100, 201),)
    assert found.tightest.time == 201
    assert [(seat.wanted, seat.alone) for seat in found.tightest.seats] == [(6, 8), (4, 4)]
    # Eight cores are asked for. Leaving out one db is the least loss.
    assert found.tightest.short == found.tightest.crowded_out == 1
    assert "do not fit together" in words.together_sentences(found)[0]


def test_peaks_apart_fit_although_the_worst_case_does_not():
    found = together(WEB, service({0: 2, 400: 4, 500: 2}, "db"))
    assert found.coincidences == ()
    assert [moment.short for moment in found.moments] == [0, 0]
    assert found.worst_case.short == 1


def test_a_service_that_falls_makes_room_for_another():
    found = together(service({0: 2, 100: 10}), service({0: 2, 50: 1}, "db"))
    assert found.moments[0].seats[0][:3] == (10, 8, 10)


def test_recordings_are_aligned_by_the_clock():
    found = together(WEB, service({0: 2, 100: 3, 400: 2}, "db", start=150))
    assert (found.shared, found.coincidences[0][1:]) == ((150, 1000), (50, 251))


def test_recordings_that_share_no_time_give_the_worst_case_alone():
    found = together(WEB, service({0: 3}, "db", start=5000))
    assert (found.moments, found.tightest.short) == ((), 0)
    assert "share no time" in words.together_sentences(found)[1]


def test_a_job_with_few_hosts_is_not_crowded_out_by_one_with_many():
    held = workspace(WEB, service({0: 2, 100: 3}, "db"))
    only_r1 = ValueConstraint(name="rack", values=("r1",))
    held = remedies.with_what_if(held, WhatIf(job="db", constraints=(only_r1,)))
    assert assess(held).together()[0].worst_case.short == 0


def test_two_services_cannot_share_a_static_port():
    held = workspace(service({0: 2, 100: 4}), service({0: 2, 100: 4}, "db"))
    jobs = [JobDefinition(job=job, size=Size(cpu=0.1), static_ports=(80,)) for job in ("web", "db")]
    found, _ = assess(held.replace(cluster=held.cluster.replace(jobs=jobs))).together()
    assert {seat.limited_by for seat in found.worst_case.seats} == {"", "port"}


def test_a_service_with_no_job_is_named_and_left_out():
    found, left_out = assess(workspace(WEB, service(name="api"))).together()
    assert (found, left_out) == (None, ["api is left out: it is tied to no job."])
