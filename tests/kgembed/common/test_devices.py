import re
from types import SimpleNamespace

import pytest
import torch
import torch.distributed as dist
from pretend_gpu import GpuFault, pretend_gpu

from kgembed import InputError
from kgembed.common import devices, store
from kgembed.common.capture import Captured
from kgembed.common.devices import Card
from kgembed.models import scoring
from kgembed.models.ranking import Ranker
from kgembed.training import distributed

CUDA_13 = ["sm_75", "sm_80", "sm_90", "sm_100", "sm_120"]


@pytest.fixture
def machine(monkeypatch):
    def install(card, wheel, is_available=True, built="13.0", codes=CUDA_13):
        monkeypatch.setattr(devices, "find_card", lambda index: card)
        monkeypatch.setattr(devices, "version", lambda name: wheel)
        monkeypatch.setattr(torch.version, "cuda", built)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: is_available)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: codes if is_available else [])

    return install


@pytest.mark.parametrize(
    ("setup", "cause", "remedy"),
    [
        ((Card((8, 6), (13, 0)), "2.13.0+cpu"), "built for CPUs only", "Run: pip install torch==2.13.0+cu130"),
        ((Card((6, 1), (13, 0)), "2.13.0"), "6.1, is too old", "Run: pip install torch==2.13.0+cu126"),
        ((Card((8, 6), (12, 2)), "2.13.0", False), "driver, for CUDA 12.2", "Run: pip install torch==2.13.0+cu126"),
        ((Card((8, 6), (11, 4)), "2.13.0", False), "driver, for CUDA 11.4", "Update the driver"),
        ((Card((12, 0), (13, 0)), "2.13.0+cu126", True, "12.6", ["sm_50", "sm_90"]), "too new", "+cu130"),
        ((Card((3, 7), (11, 4)), "2.13.0", False), "driver", "No wheel"),
    ],
)  # fmt: skip
def test_a_gpu_that_torch_cannot_use_gets_its_cause_and_its_wheel(setup, cause, remedy, machine, caplog):
    machine(*setup)
    assert devices.choose_device("auto") == "cpu"
    with pytest.raises(InputError) as refusal:
        devices.choose_device("cuda")
    assert all(part in said for part in (cause, remedy) for said in (caplog.text, str(refusal.value)))


@pytest.mark.parametrize(("card", "chosen"), [(Card((8, 9), (13, 1)), "cuda"), (None, "cpu")])
def test_a_working_gpu_or_none_is_chosen_in_silence(card, chosen, machine, caplog):
    machine(card, "2.13.0")
    assert devices.choose_device("auto") == chosen and not caplog.text


def test_the_l1_gradient_is_taken_in_blocks_and_is_the_same(monkeypatch):
    scorer, shapes, cdist = scoring.make_scorer("transe", 8, 1), [], torch.cdist
    queries, candidates, upstream = torch.randn(5, 8), torch.randn(11, 8), torch.randn(5, 11)
    arguments = queries, candidates, scorer.scores(queries, candidates), upstream
    whole = scorer.score_gradients(*arguments)
    monkeypatch.setattr(scoring, "_MOST_DIFFERENCES", 5 * 8 * 4)
    monkeypatch.setattr(torch, "cdist", lambda a, b, *r, **o: shapes.append(len(b)) or cdist(a, b, *r, **o))
    torch.testing.assert_close(scorer.score_gradients(*arguments), whole)
    assert shapes == [4, 4, 3]


def test_ranking_on_a_gpu_holds_a_small_block_of_scores():
    scorer, sizes = scoring.make_scorer("distmult", 2), []

    def ranking_keys(queries, candidates):
        sizes.append(4 * len(queries) * len(candidates))
        return torch.zeros((), device="cuda").expand(len(queries), len(candidates))[:, :1].clone()

    triples = torch.randint(70_000, (2100, 3)).numpy() * [1, 0, 1]
    ranker, spy = Ranker(triples, triples), SimpleNamespace(query=scorer.query, ranking_keys=ranking_keys)
    with pretend_gpu():
        ranker.ranks(spy, torch.zeros(70_000, 2, device="cuda"), torch.zeros(2, 2, device="cuda"))
    assert 1 << 20 < max(sizes) <= 128 << 20


def test_a_process_that_fails_does_not_wait_for_the_others(monkeypatch):
    calls = []
    for name in ("init_process_group", "broadcast", "destroy_process_group"):
        monkeypatch.setattr(dist, name, lambda *_, name=name, **__: calls.append(name))
    plan = store.Plan("kge", "team", {"device": "cpu"}, [], [], [])
    with pytest.raises(ZeroDivisionError):
        distributed.build_together(plan, lambda folder: 1 / 0, None, False)
    assert "destroy_process_group" not in calls
    distributed.build_together(plan, lambda folder: store.Outcome(), None, False)
    assert calls[-1] == "destroy_process_group"


@pytest.mark.parametrize(
    "planted",
    [
        lambda x: x + torch.ones(3),
        lambda x: torch.cat([x, torch.ones(3)]),
        lambda x: torch.nn.Linear(3, 1)(x),
        lambda x: torch.ones(3)[x.long()],
        lambda x: (2 * x)[1:].numpy(),
        lambda x: torch.rand(3, generator=torch.Generator(), device=x.device),
        lambda x: torch.randperm(3, generator=torch.Generator("cuda")),
    ],
    ids=["sum", "list", "layer", "index", "numpy", "host generator", "device generator"],
)
def test_the_pretend_gpu_catches_a_planted_error(planted):
    with pretend_gpu():
        x = torch.ones(3).to("cuda")
        assert torch.nn.Linear(3, 1).to(x.device)(x * torch.tensor(2.0)).is_cuda and not x.cpu().is_cuda
        with pytest.raises(GpuFault):
            planted(x)


@pytest.mark.parametrize(
    "planted",
    [
        lambda x: x.sum().item(),
        lambda x: x if x.any() else None,
        lambda x: x[x > 0],
        lambda x: x.unique(),
        lambda x: x.cpu(),
        lambda x: torch.tensor([1.0], device=x.device),
        lambda x: torch.cuda.synchronize(),
    ],
    ids=["item", "branch", "mask", "unique", "to the host", "from the host", "synchronize"],
)
def test_the_pretend_gpu_catches_a_wait_inside_a_capture(planted):
    with pretend_gpu():
        step, x = Captured(planted), torch.ones(3, device="cuda")
        for _ in range(3):  # these are not captured
            step(x)
        with pytest.raises(GpuFault, match="while a graph is captured"):
            step(x)


@pytest.mark.parametrize(("is_planted", "expected"), [(False, 21), (True, 18)])
def test_a_pretend_graph_replays_the_numbers_that_it_recorded(is_planted, expected):
    with pretend_gpu():
        total = torch.zeros(1, device="cuda")
        step = Captured(lambda tensor: total.add_(number if is_planted else tensor))
        for number in range(1, 7):
            step(torch.full((1,), number, device="cuda"))
        assert total.item() == expected


@pytest.mark.parametrize("package", ["kgembed", "absa"])
def test_openmp_is_told_to_spin_briefly_before_torch_loads(package, shell):
    function = {"kgembed": "train", "absa": "fit"}[package]
    done = shell(f"env -u GOMP_SPINCOUNT -u OMP_WAIT_POLICY OMP_DISPLAY_ENV=verbose python -c 'from {package} import {function}; import torch'")  # fmt: skip
    assert set(re.findall(r"GOMP_SPINCOUNT = '(\d+)'", done.stderr)) == {"1000"}
