"""From raw text to topics: the one place where mathtext meets online."""

from marginbook.topics.classifier import VIEWS, MathTopicClassifier

__all__ = ["VIEWS", "MathTopicClassifier"]
