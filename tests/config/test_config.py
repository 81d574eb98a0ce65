import re

import pytest

from limeline.config.load import load_config
from limeline.errors import InputError


def test_a_file_saved_on_windows_is_read(tmp_path):
    (tmp_path / "a.toml").write_bytes("\ufeff# Línea 1\r\n[line]\r\nlanes = 4\r\n[sim]\r\ngood = 'ok'\r\n".encode())
    config = load_config(tmp_path / "a.toml")
    assert config.line.lanes == 4 and config.sim.good == tmp_path / "ok"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"[line]\nlaens = 4", r"unknown key 'line.laens'. Did you mean 'line.lanes'"),
        (b"[lien]\nlanes = 4", r"Did you mean 'line'"),
        (b"lanes = 4", r"Did you mean 'line.lanes'"),
        (b"[line]\nlanes = 0", r"line.lanes cannot be 0.*greater than or equal to 1"),
        (b"[line]\nexpiry_s = nan", r"line.expiry_s"),
        (b"[sim]\nbelt = 'pink'", r"sim.belt.*'blue', 'black', 'white' or 'grey'"),
        (b"[line]\nlanes = ", r"not valid TOML.*"),
        (b"a = " + b"[" * 5000, r"not valid TOML"),
        ("[line]".encode("utf-16"), r"Save it as UTF-8"),
        (b"#" * 2_000_000, r"too large"),
    ],
    ids=range(10),
)
def test_a_mistake_is_named(tmp_path, content, message):
    (tmp_path / "a.toml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_config(tmp_path / "a.toml")


def test_the_example_is_valid_as_it_is_and_with_every_line_switched_on(request, tmp_path):
    example = request.config.rootpath / "deploy/limeline.toml"
    assert load_config(example).camera.source == "0"
    (tmp_path / "all.toml").write_text(re.sub(r"(?m)^# (\w+ = )", r"\1", example.read_text()))
    config = load_config(tmp_path / "all.toml")
    config.actuator.check()
    assert config.line.lanes == len(config.actuator.lanes) == 4
