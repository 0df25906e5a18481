# The book from conda-forge. In the checkout:
#     micromamba create -f environment.yml && micromamba activate marginbook
name: marginbook
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.15
  # the library
  - numpy>=2.0.1
  - scipy>=1.14
  - scikit-learn>=1.8
  - numba>=0.62
  - pandas>=3.0
  - joblib>=1.4
  - threadpoolctl>=3.5
  - tqdm>=4.66.2
  - nltk>=3.9.1
  # data sets and readers
  - pip>=23
  - pooch>=1.8.2
  - requests>=2.33
  - urllib3>=2.6.3
  - openpyxl>=3.1
  - lxml>=6.0.2
  - markdown-it-py>=3.0
  - mdit-py-plugins>=0.5
  - pymatreader>=1.1
  # running the book
  - cvxpy>=1.6
  - matplotlib-base>=3.10.7
  - seaborn-base>=0.13
  - ipykernel>=6.29
  - ipywidgets>=8.1
  - jupyter_client>=8.10
  - jupyter_core>=5.8.1
  - nbclient>=0.10
  - nbformat>=5.10
  - pylatexenc>=2.10
  - jupyterlab>=4.2
  # testing it
  - pytest>=8
  - pytest-xdist>=3.6.1
  - nbval>=0.11
  - hypothesis>=6.100
  - pip:
      - chardet>=7.8  # conda-forge's is older, and takes some text files for binary ones
      - latex2mathml>=3.81  # conda-forge's is older, and reads some formulas differently
      - textblob>=0.19  # conda-forge's is older
      - --editable .[encoder]
