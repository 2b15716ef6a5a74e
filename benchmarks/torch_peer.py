"""The paper's 3D network and its training step in PyTorch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.fft
import torch
from torch import nn

PAST, FUTURE, JOINTS = 16, 14, 13
SCALE, HARD_JOINTS = 100.0, 6


class GraphLayer(nn.Module):
    def __init__(self, weights: Mapping[str, Any]) -> None:
        super().__init__()
        own = {
            name: nn.Parameter(torch.tensor(np.squeeze(np.array(value)))) for name, value in weights.items()
        }
        self.graph, self.weight, self.bias = own["graph"], own["weight"], own.get("bias")

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        values = self.graph @ (values @ self.weight)
        return values if self.bias is None else values + self.bias


class HiddenLayer(nn.Module):
    def __init__(self, weights: Mapping[str, Any], dropout: float) -> None:
        super().__init__()
        self.layer = GraphLayer(weights)
        self.norm = nn.BatchNorm1d(JOINTS * self.layer.weight.shape[1])
        self.dropout = nn.Dropout(dropout)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        values = self.layer(values)
        return self.dropout(torch.tanh(self.norm(values.flatten(1)).view_as(values)))


class Forecaster(nn.Module):
    """Starts from the same weights as one of our new networks, `params`."""

    def __init__(self, params: Mapping[str, Any], dropout: float) -> None:
        super().__init__()
        layers = [params[f"GraphLayer_{i}"] for i in range(sum(name.startswith("Graph") for name in params))]
        stem, *hidden = (HiddenLayer(weights, dropout) for weights in layers[:-1])
        self.stem, self.last = stem, GraphLayer(layers[-1])
        self.blocks = nn.ModuleList(nn.Sequential(*hidden[i : i + 2]) for i in range(0, len(hidden), 2))
        self.basis = nn.Buffer(torch.tensor(scipy.fft.dct(np.eye(PAST + FUTURE), norm="ortho")).float())

    def forward(self, history: torch.Tensor) -> torch.Tensor:
        """`[person, past frame, joint, xyz]` to the past and future frames."""
        velocity = SCALE * history.diff(dim=1).permute(0, 2, 3, 1)
        coefficients = (nn.functional.pad(velocity, (1, FUTURE)) @ self.basis).flatten(2)
        state = self.stem(coefficients)
        for block in self.blocks:
            state = state + block(state)
        travelled = ((coefficients + self.last(state)).unflatten(2, (3, -1)) @ self.basis.T).cumsum(
            -1
        ) / SCALE
        return history[:, -1:] + (travelled - travelled[..., PAST - 1 : PAST]).permute(0, 3, 1, 2)


class Trainer:
    def __init__(self, network: Forecaster, compiled: bool = False) -> None:
        self.network = network
        self.optimiser = torch.optim.Adam(network.parameters(), lr=1e-3, fused=True)
        # This mode replays CUDA graphs.
        self._loss = torch.compile(self._loss_of, mode="reduce-overhead") if compiled else self._loss_of

    def _loss_of(self, windows: torch.Tensor) -> torch.Tensor:
        forecast = self.network(windows[:, :PAST])
        losses = nn.functional.smooth_l1_loss(SCALE * forecast, SCALE * windows, reduction="none")
        return losses.mean((1, 3)).topk(HARD_JOINTS).values.mean()

    def step(self, windows: torch.Tensor) -> torch.Tensor:
        self.optimiser.zero_grad()
        loss = self._loss(windows)
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)
        self.optimiser.step()
        return loss.detach()
