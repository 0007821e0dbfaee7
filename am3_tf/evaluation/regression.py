"""A softmax over a few shared coefficients, fitted by Newton's method."""

import numpy as np


def softmax_regression(
    inputs: np.ndarray,
    allowed: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    prior: np.ndarray,
) -> np.ndarray:
    """The θ that minimizes the weighted cross-entropy of inputs·θ, plus ‖θ − prior‖² / 2.

    Takes inputs [Q, N, F], the `allowed` answers [Q, N], and labels and weights [Q].
    """
    rows = np.arange(len(labels))
    inputs = inputs - inputs[rows, labels][:, None].astype(float)  # the right answer scores 0

    def evaluate(theta: np.ndarray) -> tuple[float, np.ndarray]:
        logits = np.where(allowed, inputs @ theta, -np.inf)
        totals = np.logaddexp.reduce(logits, axis=1)
        loss = weights @ totals + np.sum((theta - prior) ** 2) / 2
        return loss, np.exp(logits - totals[:, None])

    theta, (loss, chances) = prior, evaluate(prior)
    for _ in range(100):
        means = np.einsum("qn,qnf->qf", chances, inputs)
        spread = np.sqrt(weights[:, None] * chances)[..., None] * (inputs - means[:, None])
        spread = spread.reshape(-1, len(theta))
        gradient = weights @ means + theta - prior
        move = np.linalg.solve(spread.T @ spread + np.eye(len(theta)), gradient)
        if gradient @ move < 1e-6:
            break
        while (trial := evaluate(theta - move))[0] > loss:
            move /= 2
        theta, (loss, chances) = theta - move, trial
    return theta
