import math
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import softmax

import riskbound as rb
from riskbound import InputError
from riskbound.audit import certify_losses

torch = pytest.importorskip("torch")
certify_module = pytest.importorskip("riskbound.adapters.torch").certify_module
nn, data = torch.nn, torch.utils.data

RNG = np.random.default_rng(0)
LOGITS = RNG.normal(size=(600, 3))
Y, SITES = (LOGITS + RNG.gumbel(size=(600, 3))).argmax(axis=1), RNG.integers(2, size=600)


def load(*columns, **options):
    dataset = data.TensorDataset(*map(torch.as_tensor, columns))
    return data.DataLoader(dataset, **{"batch_size": 64} | options)


def limits(claim):
    return pytest.approx((claim.lower, claim.estimate, claim.upper), rel=1e-6)


def ends(claim):
    return claim.lower, claim.estimate, claim.upper


@pytest.fixture(params=[100, 2**17])
def _blocks(request, monkeypatch):
    monkeypatch.setattr("riskbound.adapters.torch.batches._OUTPUTS_A_BLOCK", request.param)


@pytest.mark.usefixtures("_blocks")
@pytest.mark.parametrize("module", [nn.Identity(), nn.Softmax(1), nn.LogSoftmax(1)])
def test_metrics_are_those_of_the_predictions(module):
    options = {"metrics": ["accuracy", "recall", "log_loss"], "cap": 5}
    found = certify_module(module, load(LOGITS, Y, SITES, shuffle=True), subgroups=2, **options)
    expected = rb.certify_predictions(
        Y, probabilities=softmax(LOGITS, 1), subgroups=SITES, **options
    )
    for name, claim in expected.metrics.items():
        assert ends(found.metrics[name]) == limits(claim)
        assert ends(found.metrics_by_subgroup[name][1]) == limits(
            expected.metrics_by_subgroup[name][1]
        )


@pytest.mark.usefixtures("_blocks")
def test_one_logit_with_float_labels_sorted_by_class():
    order = np.argsort(Y == 0)
    logits, y = LOGITS[order, :1], 1.0 * (Y[order] == 0)
    found = certify_module(nn.Identity(), load(logits, y[:, None]), metrics=["auc", "precision"])
    expected = rb.certify_predictions(
        y, scores=logits[:, 0], threshold=0, metrics=["auc", "precision"]
    )
    for name, claim in expected.metrics.items():
        assert ends(found.metrics[name]) == limits(claim)
    with pytest.raises(InputError, match="may be a probability or a logit"):
        certify_module(nn.Sigmoid(), load(logits, y))
    report = certify_module(nn.Sigmoid(), load(logits, y), outputs="probabilities")
    assert report.mean.estimate == pytest.approx(np.mean((logits[:, 0] > 0) != y))


@pytest.mark.usefixtures("_blocks")
def test_a_quantity_with_units_a_tail_and_a_shift():
    units, options = np.arange(600) % 150, {"cap": 3, "share": 0.2, "shift": {1: 0.9}}
    loader = load(LOGITS[:, :1], LOGITS[:, 1], units, SITES)
    found = certify_module(nn.Identity(), loader, units=2, subgroups=3, **options)
    losses = np.abs(LOGITS[:, 0] - LOGITS[:, 1])
    expected = certify_losses(
        losses, loss="absolute_error", units=units, subgroups=SITES, **options
    )
    assert [ends(one) for one in found.overall] == [limits(one) for one in expected.overall]


def test_the_module_is_left_as_it_was_even_after_an_error():
    module = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3), nn.Dropout(0.9)).double()
    module[1].eval()
    before = {name: one.clone() for name, one in module.state_dict().items()}
    seen = []
    module.register_forward_hook(lambda m, _, out: seen.append(m[2].training or out.requires_grad))
    certify_module(module, load(LOGITS, Y))
    with pytest.raises(InputError, match="target is 3 at row"):
        certify_module(module, load(LOGITS, Y + 1))
    assert [one.training for one in module.modules()] == [True, True, False, True]
    assert all(torch.equal(before[name], one) for name, one in module.state_dict().items())
    assert torch.is_grad_enabled()
    assert not any(seen)


def test_dict_batches_reach_the_module_s_device():
    class Remote(nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = nn.Parameter(torch.empty(1, device="meta"))

        def forward(self, ids, mask):
            assert ids.device.type == mask.device.type == "meta"
            return SimpleNamespace(logits=torch.tensor([[0, 3]] * len(ids), dtype=torch.bfloat16))

    batch = {"ids": torch.ones(4), "mask": torch.ones(4), "y": [0, 1, 1, 1], "lang": list("aabb")}
    report = certify_module(Remote(), [batch], inputs=["ids", "mask"], target="y", subgroups="lang")
    assert [one.estimate for one in report.subgroups.values()] == [0.5, 0]


def test_memory_does_not_grow_with_the_rows():
    def peak(n_batches):
        batches = ((x := torch.randn(2**15), x + torch.rand(2**15)) for _ in range(n_batches))
        tracemalloc.start()
        certify_module(nn.Identity(), batches, bounds=(0, 1.1))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(100) < 1.3 * peak(16)


@pytest.mark.parametrize(
    ("loader", "message"),
    [
        (lambda: load(LOGITS, Y, drop_last=True), "drop_last"),
        (lambda: load(LOGITS, Y, sampler=data.WeightedRandomSampler([1] * 600, 9)), "unevenly"),
        (lambda: load(LOGITS * math.nan, Y), "NaN at row 0"),
        (lambda: load(LOGITS, np.eye(3)[Y]), "one-hot"),
        (lambda: load(LOGITS.reshape(600, 3, 1) * [1, 1], Y), "has shape"),
        (lambda: load(LOGITS), "target must be a position"),
        (list, "no rows"),
    ],
)
def test_refusals(loader, message):
    with pytest.raises(InputError, match=message):
        certify_module(nn.Identity(), loader())
