"""Nomad Autoscaler 0.5.0, as the replay, the explanations and the tuner call it."""

import numpy as np

from core.controllers.nomad import findings, program, working
from core.controllers.nomad.kernel.layout import VOTE
from core.controllers.nomad.kernel.step import control, control_each
from core.scaling.controller import Controller

CONTROLLER = Controller(
    assemble=program.assemble,
    memory=lambda assembled: np.empty(len(assembled.rules), VOTE),
    shortest_wait=program.shortest_wait,
    control=control,
    control_each=control_each,
    explain=working.explain,
    reasons=working.reasons,
    obstacles=working.obstacles,
    respond=working.respond,
    word_response=working.word_response,
    findings=findings.findings,
    calmer=findings.calmer,
    quicker=findings.quicker,
)
