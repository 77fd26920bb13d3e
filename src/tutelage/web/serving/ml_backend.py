"""Label Studio's ML-backend protocol. Its requests carry secrets, which are never read."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import FastAPI
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from tutelage import limits
from tutelage.models.model import Model
from tutelage.progress import Reporter
from tutelage.web.serving.labelling_config import LabellingConfig

Predict = Callable[[list[str]], list[dict[str, Any] | None]]


class Setup(BaseModel):
    config: Annotated[str | None, Field(alias="schema")] = None


class Task(BaseModel):
    data: dict[str, Any]


class Tasks(BaseModel):
    tasks: Annotated[list[Task], Field(max_length=limits.PREDICTION_REQUEST_TEXTS)]
    label_config: str | None = None


def add_routes(app: FastAPI, model: Model, version: str, predict: Predict, reporter: Reporter) -> None:
    told: set[str] = set()

    def matched(config: str | None) -> LabellingConfig:
        found = LabellingConfig(config, model.predictor.questions, model.text_column)
        for warning in set(found.warnings) - told:
            told.add(warning)
            reporter.warn(warning)
        return found

    @app.get("/")
    @app.get("/health")
    async def health() -> JSONResponse:  # On the event loop, so that it answers in time while predictions queue.
        """Say that the server is up. Needs no token."""
        return JSONResponse({"status": "UP", "model_class": "Tutelage"})

    @app.get("/metrics")
    def metrics() -> JSONResponse:
        """For Label Studio: an empty object."""
        return JSONResponse({})

    @app.post("/setup")
    def setup(body: Setup) -> JSONResponse:
        """For Label Studio: check that its labelling config fits the model."""
        matched(body.config)
        return JSONResponse({"model_version": version})

    @app.post("/predict")
    def predictions(body: Tasks) -> JSONResponse:
        """For Label Studio: predict its tasks."""
        config = matched(body.label_config)
        found = predict([config.text_of(task.data) for task in body.tasks])
        return JSONResponse(
            {"results": [{"model_version": version, **config.prediction(guesses)} for guesses in found]}
        )

    @app.post("/webhook")
    @app.post("/train")
    def event() -> JSONResponse:
        """A saved model does not learn. Label Studio only needs to hear that the event arrived."""
        return JSONResponse({"status": "ok", "result": "This model does not train."}, 201)
