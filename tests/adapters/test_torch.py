import copy
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest

from riskbound import KL, ChiSquare, CVaR, WorstGroup

torch = pytest.importorskip("torch")
RobustLoss = pytest.importorskip("riskbound.adapters.torch").RobustLoss

every_set = pytest.mark.parametrize(
    "ambiguity", [ChiSquare(0.1), ChiSquare(3), CVaR(0.3), KL(0.2), WorstGroup()], ids=repr
)


def leaf(values, dtype=torch.float64):
    return torch.tensor(values, dtype=dtype, requires_grad=True)


@pytest.mark.parametrize(
    ("ambiguity", "losses", "options", "expected"),
    [
        (ChiSquare(0.25), [0, 1, 4], {"sample_weight": [3, 1, 1]}, 1.7745967),
        (CVaR(0.4), [0, 1, 4, 1e9], {"sample_weight": torch.tensor([3, 1, 1, 0])}, 2.5),
        (ChiSquare(1), [0, 0, 1, 1, 1], {}, 1),
        (ChiSquare(1), [0, 0, 0], {}, 0),
        (ChiSquare(1), [-5, -4, -3, -2, -1], {}, -1.634852),
        (ChiSquare(1), [0] * 6 + [1] * 6, {}, 1),
        (ChiSquare(0), [1, 2, 6], {}, 3),
        (ChiSquare(1), [1e6 + k for k in range(5)], {}, 1000003.365148),
        (CVaR(0.25), list(range(10)), {}, 8.2),
        (CVaR(0.01), list(range(10)), {}, 9),
        (KL(0.1), [0, 1000], {}, 719.794626),
        (WorstGroup(), [0] * 9 + [1], {"subgroups": ["a"] * 9 + ["b"]}, 1),
        (WorstGroup(), [1, 2, 4], {"subgroups": torch.tensor([0, 5, 5])}, 3),
    ],
)
def test_known_values(ambiguity, losses, options, expected):
    exact = RobustLoss(ambiguity)(leaf(losses), **options)
    assert exact.item() == pytest.approx(expected, abs=1e-6)
    single = leaf(losses, torch.float32)
    risk = RobustLoss(ambiguity)(single, **options)
    risk.backward()
    assert risk == exact.float()
    assert single.grad.sum().item() == pytest.approx(1)


@every_set
@pytest.mark.parametrize("shape", [(12,), (12, 1)])
def test_gradient_matches_finite_differences(ambiguity, shape):
    rng = np.random.default_rng(0)
    weights, groups = rng.uniform(1, 3, 12), torch.arange(12) % 3
    losses = leaf(rng.exponential(size=shape))
    assert torch.autograd.gradcheck(lambda z: 3 * RobustLoss(ambiguity)(z, weights, groups), losses)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision(dtype):
    losses = leaf(range(5), dtype)
    risk = RobustLoss(CVaR(0.4))(losses)
    risk.backward()
    assert (risk.item(), risk.dtype) == (3.5, torch.float32)
    assert (losses.grad.tolist(), losses.grad.dtype) == ([0, 0, 0, 0.5, 0.5], dtype)


def test_a_gradient_scaler_rescues_small_weights():
    losses = leaf([0, 1], torch.float16)
    (2.0**20 * RobustLoss(CVaR(1))(losses, [1e-9, 1])).backward()
    assert losses.grad[0].item() == pytest.approx(2.0**20 * 1e-9, rel=1e-2)


@every_set
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_loss_that_is_not_finite_gives_nan(ambiguity, bad):
    losses = leaf([0, 1, bad, 3])
    risk = RobustLoss(ambiguity)(losses, subgroups=[0, 0, 1, 1])
    risk.backward()
    assert risk.isnan()
    assert losses.grad.isnan().all()


@every_set
def test_autocast_and_a_last_batch_of_one(ambiguity):
    torch.manual_seed(0)
    network, X = torch.nn.Linear(3, 1), torch.randn(9, 3)
    for batch in X.split(8):
        network.zero_grad()
        groups = torch.arange(len(batch)) % 2
        with torch.autocast("cpu", torch.bfloat16):
            losses = network(batch).square()
            risk = RobustLoss(ambiguity)(losses, subgroups=groups)
        risk.backward()
        worst = ambiguity.worst_case(losses.tolist(), subgroups=groups.tolist())
        assert risk.item() == pytest.approx(worst.value)
        assert network.weight.grad.abs().sum() > 0


@every_set
def test_views_are_read_and_left_alone(ambiguity):
    table = torch.arange(12.0, dtype=torch.float64).reshape(6, 2)
    groups = [0, 0, 0, 1, 1, 1]
    robust = pickle.loads(pickle.dumps(copy.deepcopy(RobustLoss(ambiguity))))
    risk = robust(table[:, 1], subgroups=groups)
    assert risk.item() == ambiguity.worst_case(range(1, 12, 2), subgroups=groups).value
    assert table.flatten().tolist() == list(range(12))


@pytest.mark.parametrize(
    ("losses", "options", "message"),
    [
        ([1.0], {}, "floating-point tensor; got list"),
        (torch.arange(3), {}, "got torch.int64"),
        (torch.tensor(1.0), {}, "reduction='none'"),
        (torch.ones(0), {}, "empty"),
        (torch.ones(3, 3), {}, r"shape \(3, 3\)"),
        (torch.ones(3), {"sample_weight": [1, -1, 1]}, "negative at row 1"),
        (torch.ones(3), {}, "needs subgroups"),
        (torch.ones(3), {"subgroups": torch.ones(2)}, "2 labels, but there are 3"),
    ],
)
def test_bad_input_is_named(losses, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        RobustLoss(WorstGroup())(losses, **options)


@pytest.mark.parametrize("wrap", [list, tuple, lambda labels: {"site": list(labels)}])
def test_a_list_of_tensors_is_read_by_value(wrap):
    weights = list(leaf([1, 1, 1], torch.bfloat16))
    risk = RobustLoss(WorstGroup())(leaf([1, 2, 9]), weights, wrap(torch.tensor([0, 0, 1])))
    assert risk.item() == 9


def test_series_in_different_orders_are_refused():
    weights = pd.Series([1, 2, 3])
    with pytest.raises(ValueError, match="same labels in different orders"):
        RobustLoss(WorstGroup())(leaf([1, 2, 9]), weights, weights[::-1])


def test_a_compiled_step_is_compiled_once():
    graphs, robust = [], RobustLoss(ChiSquare(0.5))

    def backend(graph, _inputs):
        graphs.append(graph)
        return graph.forward

    def step(values):
        return robust(values.square())

    compiled = torch.compile(step, backend=backend)
    for seed in range(4):
        values = leaf(np.random.default_rng(seed).normal(size=20))
        # PyTorch looks at the losses' `grad` where it leaves the graph, and hides its own warning.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The .grad attribute")
            risks = compiled(values), step(values)
        assert risks[0] == risks[1]
        assert torch.equal(*(torch.autograd.grad(risk, values)[0] for risk in risks))
    assert len(graphs) == 1
