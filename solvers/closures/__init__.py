"""The paper's field equation (12). `large_alpha`, `annealed` and `replica` each give `engine` a closure."""
