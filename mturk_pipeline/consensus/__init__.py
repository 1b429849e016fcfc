"""Statistics on votes: arrays in, arrays out.

- `votes` has the arrays, and `methods` lists the methods that turn them into labels and scores.
- `stopping` and `adaptive` say which votes to buy. `weights` and `wrong_controls` mark controls.
- `model_votes` adds models' answers to people's.
- `accuracy`, `agreement` and `estimates` say how far the labels can be trusted.
- `roc`, `betas`, `correlation`, `crowd_size` and `reliability` are the analyses of Hutt et al.
"""
