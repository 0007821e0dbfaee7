import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from am3_tf.kernels import (
    activation,
    batch_norm,
    convolution,
    hardware,
    portable,
    replicas,
    updates,
    winograd,
)


def with_gradients(function, inputs, dy):
    inputs = [tf.constant(x) for x in inputs]
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        y = function(*inputs)
    return [y, *tape.gradient(y, inputs, tf.constant(dy))]


@given(sizes=st.tuples(*[st.integers(1, most) for most in (3, 13, 13, 5, 5)]))
def test_winograds_convolution_equals_the_direct_one(sizes):
    batch, height, width, inputs, outputs = sizes
    random = np.random.default_rng(sizes)
    x = random.standard_normal((batch, height, width, inputs), np.float32)
    kernel = random.standard_normal((3, 3, inputs, outputs), np.float32)
    dy = random.standard_normal((batch, height, width, outputs), np.float32)
    ours = with_gradients(winograd.conv, [x, kernel], dy)
    direct = with_gradients(lambda x, k: tf.nn.conv2d(x, k, 1, "SAME"), [x, kernel], dy)
    for a, b in zip(ours, direct, strict=True):
        np.testing.assert_allclose(a, b, atol=2e-4)


@pytest.mark.skipif(not hardware.bfloat16_units(), reason="the CPU has no bfloat16")
@pytest.mark.parametrize("side", [2, 7, 11])
def test_in_bfloat16_it_is_off_by_about_a_hundredth_and_unbiased(side):
    random = np.random.default_rng(side)
    shapes = [(16, side, side, 32), (3, 3, 32, 48), (16, side, side, 48)]
    *inputs, dy = (tf.cast(random.normal(size=shape), tf.bfloat16) for shape in shapes)
    ours = with_gradients(winograd.conv, inputs, dy)
    *inputs, dy = (tf.cast(v, tf.float32) for v in (*inputs, dy))
    direct = with_gradients(lambda x, k: tf.nn.conv2d(x, k, 1, "SAME"), inputs, dy)
    for a, b in zip(ours, direct, strict=True):
        a, b = (v.numpy().astype(float).ravel() for v in (a, b))
        assert np.linalg.norm(a - b) < 0.015 * np.linalg.norm(b)
        assert a @ b / (b @ b) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("tile", [2, 3])
def test_bfloat16_holds_the_matrices_that_it_multiplies_by(tile):
    a, _, b = winograd.matrices(winograd.SCHEMES[tf.bfloat16].points[: tile + 1])
    for matrix in (a, b):
        np.testing.assert_array_equal(
            tf.constant(matrix, tf.bfloat16).numpy().astype(float), matrix
        )


@pytest.mark.parametrize(
    ("cpu", "suits"), [("avx512_bf16", True), ("avx512_bf16 amx_bf16", False), ("", False)]
)
def test_other_cpus_convolve_bfloat16_directly(cpu, suits, monkeypatch):
    monkeypatch.setattr(hardware, "bfloat16_units", lambda: set(cpu.split()))
    assert winograd.suits(tf.zeros((3, 3, 128, 128)), tf.bfloat16) == suits
    assert winograd.suits(tf.zeros((3, 3, 128, 128)), tf.float32)


@pytest.mark.parametrize("pool", [1, 2])
@pytest.mark.parametrize(("dtype", "tolerance"), [(tf.float32, 1e-5), (tf.bfloat16, 2**-7)])
def test_fused_swish_and_its_gradients_follow_the_formula(dtype, tolerance, pool):
    random = np.random.default_rng(0)
    shapes = [(2, 2, 2, 5), (2, 2, 2, 5), (2, 1, 1, 5), (2, 1, 1, 5), (2, 2 // pool, 2 // pool, 5)]
    *inputs, dy = (tf.cast(random.normal(0, 2, shape), dtype) for shape in shapes)

    def fused(x, shortcut, *pair):
        paths = [portable.Normal(y, y / 2, tf.constant(2.0), tf.zeros(5)) for y in (x, shortcut)]
        return activation.activate(paths, pair, pool, fuse=True)

    ours = with_gradients(fused, inputs, dy)

    x, shortcut, scale, shift, dy = (v.numpy().astype(float) for v in (*inputs, dy))
    z = x * scale + shift + shortcut
    sigmoid = 1 / (1 + np.exp(-z))
    y = z * sigmoid if pool == 1 else (z * sigmoid).max((1, 2), keepdims=True)
    dz = (z * sigmoid == y) * dy * sigmoid * (1 + z * (1 - sigmoid))
    sums = [v.sum((1, 2), keepdims=True) for v in (dz * x, dz)]
    for a, b in zip(ours, [y, dz * scale, dz, *sums], strict=True):
        np.testing.assert_allclose(a.numpy().astype(float), b, atol=tolerance * np.abs(b).max())


@pytest.mark.parametrize("dtype", [tf.bfloat16, tf.float16])
def test_a_sum_over_many_pixels_does_not_stall_in_half_precision(dtype):
    total = activation.per_picture(tf.ones((2, 64, 64, 3), dtype))
    np.testing.assert_array_equal(tf.cast(total, tf.float32), np.full((2, 1, 1, 3), 4096))


@pytest.mark.parametrize("count", [0, 1, 2])
@pytest.mark.parametrize("onednn", [False, True])
@pytest.mark.parametrize(("dtype", "tolerance"), [(tf.float32, 1e-3), (tf.bfloat16, 2)])
def test_small_batches_convolve_like_large_ones(count, onednn, dtype, tolerance):
    x, kernel = (tf.random.stateless_normal(s, (1, 2)) for s in [(3, 5, 4, 96), (3, 3, 96, 99)])
    expected = tf.nn.conv2d(x, kernel, 1, "SAME").numpy()[:count]  # of about ±25
    ours = convolution.conv(tf.cast(x[:count], dtype), tf.cast(kernel, dtype), onednn)
    np.testing.assert_allclose(tf.cast(ours, tf.float32), expected, atol=tolerance, strict=True)


@pytest.mark.parametrize("normalize", [portable.normalize, batch_norm.normalize_pictures])
def test_batch_norm_follows_its_formula(normalize):
    x = np.random.default_rng(0).normal(50, 9, (3, 4, 5, 2)).astype(np.float32)
    gamma, beta = np.float32([2, 3]), np.float32([-1, 1])
    normal, mean, variance = normalize(tf.constant(x), gamma, beta, 1e-3)
    rows = x.reshape(-1, 2).astype(float)
    expected = (x - rows.mean(0)) / np.sqrt(rows.var(0) + 1e-3) * gamma + beta
    for y in (normal.y, normal.x * normal.scale + normal.shift):
        np.testing.assert_allclose(y, expected, atol=1e-4)
    np.testing.assert_allclose(mean, rows.mean(0), rtol=1e-5)
    np.testing.assert_allclose(variance, rows.var(0, ddof=1), rtol=1e-4)


@pytest.mark.parametrize("form", [portable, updates])
def test_a_momentum_step_by_hand(form):
    variable, velocity = tf.Variable([1.0, 2.0]), keras.Variable([0.5, -1.0])
    gradient = tf.constant([3.0, 4.0])
    form.momentum_step(variable, velocity, gradient, tf.constant(0.1), 0.8)
    np.testing.assert_allclose([velocity.numpy(), variable], [[0.1, -1.2], [1.1, 0.8]], 1e-5)
    assert form.half_square(gradient) == 12.5


@pytest.mark.parametrize(("count", "rows"), [(2, 5), (4, 7), (8, 5)])
def test_unequal_shares_join_up_again(count, rows):
    x = tf.reshape(tf.range(rows * 2.0), (rows, 2))
    strategy = hardware.choose_strategy(count)

    def round_trip():
        own = replicas.own_rows(x)
        return tf.shape(own)[0], replicas.all_rows(own, rows)

    results = strategy.experimental_local_results(tf.function(lambda: strategy.run(round_trip))())
    sizes = [int(size) for size, _ in results]
    assert (sum(sizes), max(sizes) - min(sizes)) == (rows, 1)
    for _, joined in results:
        np.testing.assert_array_equal(joined, x)


@pytest.mark.parametrize(
    ("cpu", "precision", "policy"),
    [
        ("avx2 avx512f avx512_bf16", "auto", "mixed_bfloat16"),
        ("avx2 amx_bf16", "auto", "mixed_bfloat16"),
        ("avx2 avx512f", "auto", "float32"),
        ("avx2 avx512_bf16", "float32", "float32"),
        ("avx2", "bfloat16", "mixed_bfloat16"),
    ],
)
def test_bfloat16_is_the_default_only_where_it_is_native(
    cpu, precision, policy, tmp_path, monkeypatch
):
    monkeypatch.setattr(hardware, "CPU_INFO", tmp_path / "cpuinfo")
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", "1")
    hardware.CPU_INFO.write_text(f"flags\t: {cpu}\n")
    compute = hardware.choose_compute(precision)
    assert compute == portable.Compute(policy, onednn=True)
