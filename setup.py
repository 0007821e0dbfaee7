from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="am3-tf",
    version="0.1.0",
    description="Adaptive Cross-Modal Few-Shot Learning (AM3) in TensorFlow and Keras 3",
    long_description=Path(__file__).with_name("README.md").read_text("utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.11",
    packages=find_packages(include=["am3_tf*", "data_prep*"]),
    package_data={
        "am3_tf": ["py.typed", "default_head/*", "reporting/*.csv"],
        "data_prep": ["py.typed", "benchmarks/*"],
    },
    install_requires=[
        "absl-py>=2.1",
        "filelock>=3.13",
        "google-crc32c>=1.6",
        "keras>=3.15.1,<4",
        "matplotlib>=3.9",
        "numpy>=2.2",
        "pillow>=11.3",
        "pillow-heif>=1.1",
        "scipy>=1.14",
        "tensorboard>=2.22",
        "tensorflow>=2.22,<3",
        "tqdm>=4.66",
    ],
    extras_require={
        # KerasHub 0.32 does not import beside Keras 3.16.
        "pretrained": ["huggingface-hub", "keras<3.16", "keras-hub>=0.32", "safetensors"],
        # TensorFlow Hub imports pkg_resources, which later setuptools lack.
        "hub": ["setuptools<81", "tensorflow-hub>=0.16.1"],
        "vectors": ["gensim>=4.4"],
        "dev": [
            "hypothesis",
            "markdown-it-py",
            "mypy",
            "psutil",
            "pytest",
            "pytest-xdist",
            "ruff",
            "setuptools>=77",
            "types-tqdm",
        ],
    },
)
