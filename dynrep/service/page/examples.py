"""Views worth one click. Each is what a user could have typed in the form."""

START = {"rule": "perceptron", "alpha": "1"}
"""The first view. It gives only the settings that have no default."""

_NOISY_BATCH = {"rule": "linear", "mode": "batch", "output_noise": "0.2"}

EXAMPLES = {
    "Overfitting": _NOISY_BATCH | {"alpha": "2", "t_max": "20"},
    "Double descent": {
        "rule": "square",
        "mode": "batch",
        "label_noise": "0.5",
        "alpha": "0.1:3:30",
        "gamma": "0.005",
        "times": "inf",
        "show": "Eg",
    },
    "A plateau": {"rule": "square", "hidden": "2", "alpha": "inf", "t_max": "120", "n": "2000"},
    "Batch against on-line": _NOISY_BATCH | {"alpha": "2", "mode": "online,batch", "n": "4000"},
    "Regression": {
        "rule": "square",
        "teacher": "tanh(2*y)",
        "label_noise": "0.3",
        "alpha": "2",
        "eta": "0.5",
    },
    "A power law": {
        "rule": "square",
        "spectrum": "(k + 0.0001)^-1.5",
        "alpha": "inf",
        "eta": "0.3",
        "times": "0.1:100:19:log",
        "log": "xy",
        "n": "4000",
    },
}
