"""The measures of progress. Each turns a sequence of labels into a plan step."""
