from marginbook._moved import alias

alias(__name__, "marginbook.datasets.readers.stackexchange")
