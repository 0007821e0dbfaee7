"""Which devices there are, and which arithmetic suits them."""

import os
from pathlib import Path

import tensorflow as tf

from am3_tf.errors import UserError
from am3_tf.kernels.portable import Compute

CPU_INFO = Path("/proc/cpuinfo")


def gpus() -> list[tf.config.PhysicalDevice]:
    return list(tf.config.get_visible_devices("GPU"))


def bfloat16_units() -> set[str]:
    features = CPU_INFO.read_text().split() if CPU_INFO.exists() else []
    return {"avx512_bf16", "amx_bf16"}.intersection(features)


def fastest_precision() -> str:
    """Where a half precision is emulated, it is far slower than float32."""
    if details := [tf.config.experimental.get_device_details(gpu) for gpu in gpus()]:
        oldest = min(gpu.get("compute_capability", (0, 0)) for gpu in details)
        return "bfloat16" if oldest >= (8, 0) else "float16" if oldest >= (7, 0) else "float32"
    return "bfloat16" if bfloat16_units() else "float32"


def choose_compute(precision: str) -> Compute:
    tf.config.experimental.enable_tensor_float_32_execution(False)  # float32 means float32
    dtype = fastest_precision() if precision == "auto" else precision
    onednn = not gpus() and os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "1"
    policy = dtype if dtype == "float32" else f"mixed_{dtype}"
    return Compute(policy, onednn and dtype != "float16", xla=bool(gpus()))


def choose_strategy(replicas: int | None, machines: int = 1) -> tf.distribute.Strategy:
    """Must come before TensorFlow's first operation, after which devices are fixed."""
    if machines > 1:
        if replicas:
            raise UserError(
                "With TF_CONFIG, every device of every machine works; remove --replicas."
            )
        return tf.distribute.MultiWorkerMirroredStrategy()
    if gpus():
        devices = tf.config.list_logical_devices("GPU")
        if (replicas or 0) > len(devices):
            raise UserError(f"There are {len(devices)} GPUs, not {replicas}; lower --replicas.")
        return tf.distribute.MirroredStrategy(devices[:replicas])

    cpu = tf.config.list_physical_devices("CPU")[0]
    if (replicas or 1) > len(tf.config.get_logical_device_configuration(cpu) or [cpu]):
        parts = [tf.config.LogicalDeviceConfiguration()] * (replicas or 1)
        tf.config.set_logical_device_configuration(cpu, parts)
    devices = tf.config.list_logical_devices("CPU")[:replicas]
    return tf.distribute.MirroredStrategy(devices, tf.distribute.ReductionToOneDevice())
