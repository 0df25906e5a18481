from marginbook._moved import alias

alias(__name__, "marginbook.mdc.feature_map")
