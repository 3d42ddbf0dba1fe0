from holdfast_worker import wanted


def test_engines_are_read_in_every_shape_that_salt_takes():
    shapes = [["a", {"b": {"x": 1}}], {"a": None, "b": {"x": 1}}, [{"b": {"x": 1}, "a": {}}]]
    described = [wanted.engines(shape, "config") for shape in shapes]
    assert described[0] == described[1] == described[2]
    assert described[0]["b"].options == {"x": 1}
    assert wanted.pillar_engines({}) == {}


def test_a_fingerprint_follows_values_and_not_the_order_of_keys():
    assert wanted.fingerprint({"a": 1, 2: [{"b": None}]}) == wanted.fingerprint(
        {2: [{"b": None}], "a": 1}
    )
    values = [{"a": 1}, {"a": "1"}, {"a": True}, {"a": [1, 2]}, {"a": [2, 1]}, {"a": {}}, {"a": []}]
    assert len({wanted.fingerprint(value) for value in values}) == len(values)


def test_a_pillar_with_errors_says_nothing_of_engines():
    assert wanted.pillar_engines({"_errors": ["cannot render"]}) is None


def test_disabled_beacons_are_left_out_and_enabling_one_changes_nothing_else():
    merged = {"on": [{"x": 1}, {"enabled": True}], "off": [{"enabled": False}], "enabled": True}
    assert wanted.beacons(merged, {}, {}) == wanted.beacons({"on": [{"x": 1}]}, {}, {})
    assert wanted.beacons({**merged, "enabled": False}, {}, {}) == {}


def test_a_beacon_restarts_for_grains_and_pillar_that_could_matter_to_it():
    def fingerprint(grains, pillar):
        return wanted.beacons({"b": []}, grains, pillar)["b"].fingerprint

    assert fingerprint({"pid": 1}, {"engines": ["x"]}) == fingerprint({"pid": 2}, {})
    assert fingerprint({"role": "db"}, {}) != fingerprint({}, {}) != fingerprint({}, {"k": "v"})


def test_beacons_of_config_and_pillar_all_run_and_pillar_wins_a_name():
    described = wanted.beacons({"a": [], "b": []}, {}, {"beacons": {"b": [{"x": 1}]}})
    assert {name: (each.source, each.options) for name, each in described.items()} == {
        "a": ("config", []),
        "b": ("pillar", [{"x": 1}]),
    }
