from marginbook.experiments.tasks import *
