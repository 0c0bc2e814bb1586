import pytest

from c45spark._data import memory

MB = 2**20
VERSION_1 = ("4:memory:", "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_")
VERSION_2 = ("0::", "", "memory.max", "memory.current", "")


@pytest.mark.parametrize(("line", "controller", "limit", "use", "total"), [VERSION_1, VERSION_2])
@pytest.mark.parametrize("limited", ["", "pods", "pods/mine"])
def test_free_memory_is_a_cgroups_limit_less_all_but_cached_files(
    tmp_path, monkeypatch, line, controller, limit, use, total, limited
):
    (tmp_path / "own").write_text(f"3:cpu:/other\n{line}/pods/mine\n")
    for group in ("", "pods", "pods/mine"):
        folder = tmp_path / controller / group
        folder.mkdir(exist_ok=True)
        none = str(2**63 - 4096) if controller else "max"
        (folder / limit).write_text(f"{100 * MB if group == limited else none}\n")
        (folder / use).write_text(f"{90 * MB}\n")
        (folder / "memory.stat").write_text(f"{total}inactive_file {20 * MB}\nshmem {MB}\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    assert memory.free_bytes() == 30 * MB
