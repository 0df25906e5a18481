"""From raw text to topics or tags: the one place where mathtext meets online."""

from marginbook.topics.classifier import MathTopicClassifier
from marginbook.topics.tagger import MathTagger
from marginbook.topics.views import VIEWS

__all__ = ["VIEWS", "MathTagger", "MathTopicClassifier"]
