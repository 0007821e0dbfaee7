"""Each loss against a value worked out apart from the code: by hand, or in NumPy and SciPy."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, linalg, optimize, special, stats

from am3_tf import kernels
from am3_tf.data.sampling import Cached, Episodes
from am3_tf.layers import noise
from am3_tf.layers.softmax import fit_softmax, spread
from am3_tf.methods.alignment import Labelled, ranking_loss
from am3_tf.methods.cada_vae import Gaussian
from am3_tf.methods.revise import mmd
from am3_tf.records.reader import Split
from tests.helpers import tiny_method

RANDOM = np.random.default_rng(0)
X, TABLE = RANDOM.normal(0, 0.4, (5, 8)), RANDOM.normal(0, 0.4, (7, 6))
LABELS = np.array([0, 3, 3, 6, 1])
A, SEED = TABLE[LABELS], tf.constant([1, 6])
PAIRS = Labelled(tf.constant(X, tf.float32), tf.constant(LABELS), tf.constant(TABLE, tf.float32))


def check(found, expected):
    np.testing.assert_allclose(found, expected, rtol=2e-4, atol=1e-6)


def affine(method, name, x):
    weights = {k: v.numpy().astype(float) for k, v in method.named_weights().items()}
    return x @ weights[f"{name}/kernel"] + weights.get(f"{name}/bias", 0)


def drawn(shape, purpose):
    return noise.normal(tf.zeros(shape), SEED, purpose).numpy()


def hinges(scores, margin):
    return np.mean(
        [
            sum(max(0, margin - row[y] + s) for c, s in enumerate(row) if c != y)
            for row, y in zip(scores, LABELS, strict=True)
        ]
    )


def slope(function, x, direction, step=1e-6):
    return (function(x + step * direction) - function(x - step * direction)) / (2 * step)


def test_the_ranking_loss_by_hand():
    scores = tf.constant([[1.0, 0.8, -1.0], [0.2, 0.1, 0.4]])
    result = ranking_loss(scores, tf.constant([0, 1]), margin=0.5)
    check([result["loss"], result["accuracy"]], [(0.3 + 0.6 + 0.8) / 2, 50])


def test_devise():
    method = tiny_method("devise")
    scores = np.einsum("bd,ed,ce->bc", X, method.w.kernel.numpy(), TABLE)
    check(method.ranking(PAIRS, SEED)["loss"], hinges(scores, 0.1))


def test_mmd_by_hand():
    p, q = tf.constant([[0.0, 0.0], [0.25, 0.0]]), tf.constant([[0.0, 0.125]])
    expected = (2 + 2 * np.exp(-2)) / 4 + 1 - (np.exp(-0.5) + np.exp(-2.5))
    check([mmd(p, q), mmd(p, p)], [expected, 0])


def test_revise():
    weights = {"reconstruction_weight": 0.5, "contraction_weight": 3, "mmd_weight": 2}
    method = tiny_method("revise", **weights)

    def layer(name, x):
        return np.tanh(affine(method, name, x))

    def code(x):
        return layer("x_code", layer("x_hidden", x))

    def kernel(p, q):
        return np.mean([np.exp(-32 * np.sum((u - v) ** 2)) for u in p for v in q])

    x_code, a_code = code(X), layer("a_code", TABLE)
    ranking = hinges(layer("x_head", x_code) @ layer("a_head", a_code).T, 1)
    x_error = np.sum((affine(method, "x_output", layer("x_unfold", x_code)) - X) ** 2) / 5
    a_error = np.sum((affine(method, "a_output", a_code) - TABLE) ** 2) / 7
    contraction = np.sum(slope(code, X, drawn(X.shape, "probe")) ** 2) / 5
    gap = kernel(x_code, x_code) + kernel(a_code, a_code) - 2 * kernel(x_code, a_code)
    result = method.losses(PAIRS, SEED)
    check([result["contraction"], result["mmd"]], [contraction, gap])
    check(result["loss"], ranking + 0.5 * (x_error + a_error + 3 * contraction) + 2 * gap)


def test_gaussians_against_integration_and_the_matrix_formula():
    means, deviations = np.array([[0.3, -1], [1, 0.5]]), np.array([[0.5, 2], [1.5, 0.7]])
    p, q = (
        Gaussian(*np.float32([m, 2 * np.log(d)])) for m, d in zip(means, deviations, strict=True)
    )

    def divergence(own):
        return integrate.quad(
            lambda z: own.pdf(z) * (own.logpdf(z) - stats.norm.logpdf(z)), -20, 20
        )

    check(
        p.kl(),
        sum(divergence(stats.norm(*o))[0] for o in zip(means[0], deviations[0], strict=True)),
    )
    u, v = (np.diag(d**2) for d in deviations)
    bures = np.trace(u + v - 2 * linalg.sqrtm(linalg.sqrtm(u) @ v @ linalg.sqrtm(u)))
    check(p.distance(q), np.sqrt(np.sum((means[0] - means[1]) ** 2) + bures))


@pytest.mark.parametrize(
    ("steps", "weights"),
    [
        (600, (0.25 / 93, 0, 0)),  # the first of the authors' hundred epochs
        (12, (0.25 * 50 / 93, 2.37 * 29 / 54, 8.13)),  # the fiftieth
        (6, (0.25, 2.37, 8.13)),
    ],
)
def test_cada_vae(steps, weights):
    method = tiny_method("cada_vae", steps=steps, pretrain=1e-9)

    def network(name, x):
        return affine(method, f"{name}1", np.maximum(affine(method, f"{name}0", x), 0))

    rows = {"x": X * 8**0.5, "a": A * 6**0.5}
    mean, deviation, z = {}, {}, {}
    for k, values in rows.items():
        mean[k], log_variance = np.split(network(f"{k}_vae/encoder", values), 2, axis=1)
        deviation[k] = np.exp(log_variance / 2)
        z[k] = mean[k] + deviation[k] * drawn((5, 5), k)

    def error(source, target):
        return np.abs(network(f"{target}_vae/decoder", z[source]) - rows[target]).sum()

    kl = sum(np.sum((mean[k] ** 2 + deviation[k] ** 2 - 1) / 2 - np.log(deviation[k])) for k in z)
    gaps = np.hstack([mean["x"] - mean["a"], deviation["x"] - deviation["a"]])
    terms = (kl, error("x", "a") + error("a", "x"), np.linalg.norm(gaps, axis=1).sum())
    expected = (error("x", "x") + error("a", "a") + np.dot(weights, terms)) / 5
    check(method.losses(PAIRS, SEED)["loss"], expected)


def test_f_clswgan():
    method = tiny_method("f_clswgan")

    def leaky(x):
        return np.maximum(x, 0.2 * x)

    def generate(purpose):
        joined = np.hstack([drawn(A.shape, purpose), A * 6**0.5])
        return np.maximum(affine(method, "g_output", leaky(affine(method, "g_hidden", joined))), 0)

    def critic(x):
        return affine(
            method, "d_output", leaky(affine(method, "d_hidden", np.hstack([x - 0.5, A])))
        )

    def entropy(x):
        return -special.log_softmax(affine(method, "seen", x - 0.5), axis=1)[
            range(5), LABELS
        ].mean()

    real, fake = (X - method.low.numpy()) / method.span.numpy(), generate("critic")
    along = kernels.uniform((5, 1), noise.salted(SEED, "along")).numpy()
    between = along * real + (1 - along) * fake
    norms = np.linalg.norm(np.hstack([slope(critic, between, axis) for axis in np.eye(8)]), axis=1)
    expected = critic(fake).mean() - critic(real).mean() + 10 * np.mean((norms - 1) ** 2)
    check(method.critic_loss(PAIRS, SEED)["loss"], expected)
    fake = generate("generator")
    check(method.generator_loss(PAIRS, SEED)["loss"], 0.01 * entropy(fake) - critic(fake).mean())
    check(method.seen_loss(PAIRS, SEED)["loss"], entropy(real))


def test_f_clswgan_trains_its_softmax_first_and_then_five_critic_steps_to_one():
    method = tiny_method("f_clswgan", steps=60)
    seen, critic, generator = (list(stage.steps) for stage in method.stages(range(10, 60)))
    assert (seen, critic) == ([*range(10, 15)], [*range(15, 60)])
    assert generator == [*range(19, 60, 5)]
    assert not method.stages(range(60, 160))[0].steps  # it stays frozen on a support set


def test_an_extension_adds_the_prototypical_loss(data):
    method = tiny_method("devise_fsl", fsl_weight=3, name_shots=1, scale=4)
    split = Split(data, "train")
    episodes = Episodes(split, ways=3, shots=2, queries=5, seed=0)
    batch = Cached(episodes, RANDOM.standard_normal((len(split), 8), np.float32)).draw(0).arrays

    def unit(x):
        return x / np.linalg.norm(x, axis=-1, keepdims=True)

    support, queries = (
        unit(affine(method, "top", method.space(batch[k][0]).numpy()))
        for k in ("support", "queries")
    )
    w = affine(method, "w", unit(unit(split.embeddings) - method.text_centre.numpy()))
    rows, labels = batch["classes"][0], batch["query_labels"][0]
    prototypes = (support.reshape(3, 2, 8).sum(1) + w[rows]) / 3
    logits = -4 * np.linalg.norm(queries[:, None] - prototypes, axis=-1)
    prototypical = -special.log_softmax(logits, axis=1)[range(5), labels].mean()
    scores, right = np.vstack([support, queries]) @ w.T, np.r_[rows.repeat(2), rows[labels]]
    own = np.mean(np.maximum(0.1 - scores[range(11), right, None] + scores, 0).sum(1) - 0.1)
    result = method.loss(method.stages(range(1))[0], batch, split, SEED)
    check([result["prototypical"], result["loss"]], [prototypical, own + 3 * prototypical])


def test_the_final_softmax_reaches_the_optimum_that_scipy_finds():
    samples = RANDOM.normal(5, 3, (3, 20, 2)) + RANDOM.normal(0, 2, (3, 1, 2))
    shares = RANDOM.dirichlet(np.ones(20), 3)

    def chances(theta):
        return special.log_softmax(samples @ theta[:6].reshape(3, 2).T + theta[6:], axis=-1)

    best = optimize.minimize(lambda t: -np.einsum("nm,nmn->", shares, chances(t)), np.zeros(9))
    weights, biases = fit_softmax(np.float32([samples]), np.float32([shares]), 300)
    found = chances(np.r_[np.ravel(weights), np.ravel(biases)])
    np.testing.assert_allclose(found, chances(best.x), atol=2e-3)


@given(st.lists(st.integers(-1, 2), max_size=12), st.integers(1, 7))
def test_spreading_uses_each_class_s_own_pictures_evenly(labels, slots):
    labels = np.int32(labels)
    rows = np.float32(np.random.default_rng(len(labels)).permutation(len(labels)))
    counts = np.float32([[np.sum(labels == c) for c in range(3)]])
    result = spread(rows[None, :, None], labels[None], counts, slots).numpy()[0, :, :, 0]
    for c in np.flatnonzero(counts[0]):
        uses = [np.sum(result[c] == row) for row in rows[labels == c]]
        assert sum(uses) == slots
        assert max(uses) - min(uses) <= 1
