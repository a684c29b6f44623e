"""OptBinning's default scorecard. It runs in its own environment, since its solver needs one."""

import sys

import numpy as np
import pandas as pd
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression

training, test = map(pd.read_csv, sys.argv[1:3])
label, categories = training.pop("label"), sys.argv[4:]
binning = BinningProcess(list(training), categorical_variables=categories)
card = Scorecard(binning, LogisticRegression(max_iter=1000)).fit(training, label)
np.save(sys.argv[3], card.predict_proba(test)[:, 1])
