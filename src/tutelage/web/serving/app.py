"""The application of `tutelage serve`, and its plain routes for predictions."""

import threading
from typing import Annotated, Any

from fastapi import FastAPI
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.types import ASGIApp

from tutelage import limits
from tutelage.errors import InputError
from tutelage.models.model import Model
from tutelage.progress import Reporter
from tutelage.questions import LabelQuestion
from tutelage.texts import check_texts
from tutelage.web.explaining import explain_errors
from tutelage.web.guard import Guard, Rules, same_token
from tutelage.web.serving import ml_backend


class Texts(BaseModel):
    model_config = ConfigDict(extra="forbid")
    texts: Annotated[list[str], Field(max_length=limits.PREDICTION_REQUEST_TEXTS)]


def create_app(model: Model, version: str, token: str, reporter: Reporter, *, loopback: bool = True) -> ASGIApp:
    app, one_at_a_time = FastAPI(openapi_url=None), threading.Lock()

    def predict(texts: list[str]) -> list[dict[str, Any] | None]:
        if any(len(text) > limits.TEXT_CHARACTERS for text in check_texts(texts)):
            raise InputError(f"A text has over {limits.TEXT_CHARACTERS:,} characters. Shorten it, or split it up.")
        with one_at_a_time:
            found = iter(_predictions(model, [text for text in texts if text.strip()]))
        return [next(found) if text.strip() else None for text in texts]

    @app.post("/api/predict")
    def predictions(body: Texts) -> JSONResponse:
        """Predict every question for each text."""
        return JSONResponse({"model_version": version, "predictions": predict(body.texts)})

    @app.get("/api/model")
    def describe() -> JSONResponse:
        """The model's version and questions."""
        return JSONResponse({"model_version": version, "questions": model.questions})

    ml_backend.add_routes(app, model, version, predict, reporter)
    explain_errors(app)
    rules = Rules(
        lambda given: same_token(given, token) or None,
        lambda path: path in ("/", "/health"),
        limits.PREDICTION_REQUEST_BYTES,
        "Send the one that `tutelage serve` printed, as a bearer token or as the password.",
        loopback,
    )
    return Guard(app, rules)


def _predictions(model: Model, texts: list[str]) -> list[dict[str, Any]]:
    outputs, found = model.outputs(texts), [dict[str, Any]() for _ in texts]
    for question in model.predictor.questions:
        output = outputs[question.name]
        for row, value, confidence in zip(
            found, question.decode(output), question.confidence(output).tolist(), strict=True
        ):
            row[question.name] = {"value": value, "confidence": round(confidence, 4)}
        if isinstance(question, LabelQuestion):
            for row, shares in zip(found, question.probabilities(output).round(4).tolist(), strict=True):
                row[question.name]["probabilities"] = dict(zip(question.labels, shares, strict=True))
    return found
