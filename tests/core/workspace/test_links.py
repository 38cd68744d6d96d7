import pytest

from core.errors import InputError
from core.workspace.links import from_link, link_of, with_settings, world_settings
from sample_data.company import load_workspace


def test_a_link_restores_every_control():
    service = load_workspace().services[2]
    settings = {
        "max": "44",
        "check.cpu.target": "62.5",
        "check.surge.strategy": "",
        "check.night.strategy": "fixed-value",
        "check.night.value": "3",
        "check.night.schedule.start": "0 1 * * *",
        "check.night.schedule.duration": "4h",
        "startup": "1m30s",
        "room": "20",
        "price": "",
        "currency": "€",
        "signal.1.capacity": "75",
    }
    changed = with_settings(service, settings)
    assert (changed.world.startup_s, changed.workload.signals[0].capacity) == (90, 75)
    assert from_link(service, link_of(changed)) == changed


def test_a_link_holds_nothing_of_the_file():
    link = link_of(load_workspace().service)
    assert len(link.pop("made_for")) == 8
    assert set(link.values()) == {"storefront", "", "1m", "30s", "10m", "0.12", "USD", "100"}


def test_a_bad_value_names_its_setting():
    with pytest.raises(InputError, match='startup: "soon" is not a duration'):
        with_settings(load_workspace().service, {"startup": "soon"})


def test_the_worlds_controls_can_be_emptied_where_the_world_allows_it():
    optional = {
        setting.key for setting in world_settings(load_workspace().service) if setting.empty
    }
    assert optional == {"initial", "hold", "room", "price", "currency"}
