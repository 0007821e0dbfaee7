"""Which devices there are, and which arithmetic suits them."""

import os
from pathlib import Path

import tensorflow as tf

from am3_tf.errors import UserError
from am3_tf.kernels.portable import Compute

CPU_INFO = Path("/proc/cpuinfo")


def has_bfloat16() -> bool:
    """Whether bfloat16 is native here. Where it is emulated it is far slower than float32."""
    if gpus := tf.config.get_visible_devices("GPU"):
        details = map(tf.config.experimental.get_device_details, gpus)
        return all(gpu.get("compute_capability", (0, 0)) >= (8, 0) for gpu in details)
    features = CPU_INFO.read_text().split() if CPU_INFO.exists() else []
    return "avx512_bf16" in features or "amx_bf16" in features


def choose_compute(precision: str) -> Compute:
    tf.config.experimental.enable_tensor_float_32_execution(False)  # float32 means float32
    bfloat16 = precision == "bfloat16" or (precision == "auto" and has_bfloat16())
    on_cpu = not tf.config.get_visible_devices("GPU")
    onednn = on_cpu and os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "1"
    return Compute("mixed_bfloat16" if bfloat16 else "float32", onednn)


def choose_strategy(replicas: int | None) -> tf.distribute.MirroredStrategy:
    """Must come before TensorFlow's first operation, after which devices are fixed."""
    if gpus := tf.config.get_visible_devices("GPU"):
        devices = tf.config.list_logical_devices("GPU")
        if (replicas or 0) > len(devices):
            raise UserError(f"There are {len(gpus)} GPUs, not {replicas}; lower --replicas.")
        return tf.distribute.MirroredStrategy(devices[:replicas])

    cpu = tf.config.list_physical_devices("CPU")[0]
    if (replicas or 1) > len(tf.config.get_logical_device_configuration(cpu) or [cpu]):
        parts = [tf.config.LogicalDeviceConfiguration()] * (replicas or 1)
        tf.config.set_logical_device_configuration(cpu, parts)
    devices = tf.config.list_logical_devices("CPU")[:replicas]
    return tf.distribute.MirroredStrategy(devices, tf.distribute.ReductionToOneDevice())
