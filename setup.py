"""Installs the four top-level folders under the one name `nightscore`."""

from setuptools import find_namespace_packages, setup

FOLDERS = ["jobs", "pipelines", "udfs", "conf"]
HAS_CPU_BUILD = "sys_platform == 'linux' and platform_machine == 'x86_64'"
NO_CPU_BUILD = "sys_platform != 'linux' or platform_machine != 'x86_64'"
NOTEBOOKS = ["ipykernel", "matplotlib>=3.11"]

packages = find_namespace_packages(
    include=[*FOLDERS, *(f"{folder}.*" for folder in FOLDERS)], exclude=["*.__pycache__"]
)

setup(
    packages=[f"nightscore.{package}" for package in packages],
    package_dir={f"nightscore.{folder}": folder for folder in FOLDERS},
    package_data={"": ["*.yaml", "*.conf", "*.html", "*.css", "*.parquet", "*.md", "crontab"]},
    install_requires=[
        # Even a patch release of Spark can break Delta's jars, so the two move together.
        "pyspark[connect]==4.3.0",
        "delta-spark==4.5.0",
        "aif360>=0.6.1,<0.7",
        "apprise>=2.5,<3",
        "deltalake>=1.8,<2",
        "duckdb>=2.0,<3",
        "fairlearn>=0.15,<0.16",
        "filelock>=4.7",
        "imbalanced-learn>=0.14,<0.15",
        "jinja2>=3.1",
        "lightgbm>=4.7,<5",
        "numba>=0.68",
        "numpy>=2.5,<3",  # Numba 0.68 holds it below 2.6
        "obstore>=0.12",
        "openpyxl>=3.1",
        "pandas>=2.3,<3",  # PySpark 4.3 warns that it does not fully support pandas 3
        "platformdirs>=4",
        "pyarrow>=27",
        "pydantic>=2.14,<3",
        "python-calamine>=0.12",
        "pyyaml>=6",
        "rich>=15",
        "scikit-learn>=1.9,<2",
        "scipy>=1.18",
        "sqlglot>=30.41,<31",  # its syntax trees change between major versions
        "statsmodels>=0.15,<0.16",
        "tensorboard>=2.22",
        "typer>=0.37,<1",
        # It has no build for Python 3.15, and holds h5py at 3.15.
        f"tensorflow-cpu>=2.22,<3; {HAS_CPU_BUILD}",
        f"tensorflow>=2.22,<3; {NO_CPU_BUILD}",
        # Its model format, which we read, changes between minor versions.
        f"xgboost-cpu>=3.4,<3.5; {HAS_CPU_BUILD}",
        f"xgboost>=3.4,<3.5; {NO_CPU_BUILD}",
    ],
    extras_require={
        "notebooks": NOTEBOOKS,
        "bench": ["mlflow-skinny", "psutil"],
        "dev": [
            *NOTEBOOKS,
            "BlackBoxAuditing",  # aif360's own repairer, to test ours against
            "flask",  # with flask-cors, all that moto needs to run as a server
            "flask-cors",
            "hypothesis",
            "import-linter",
            "moto[s3]",
            "nbclient",
            "playwright",
            "polars",
            "pyright[nodejs]",
            "pytest",
            "pytest-xdist",
            "ruff",
        ],
    },
)
