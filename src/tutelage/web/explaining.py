"""Every error as one JSON message."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from tutelage.errors import InputError, StorageError, UnknownTextError, explain_os_error, quote
from tutelage.web.guard import error_response


def explain_errors(app: FastAPI) -> None:
    for kind in (InputError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _explain)
    app.add_exception_handler(OSError, _explain_disk)


def _explain_disk(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, OSError) and (message := explain_os_error(error)):
        return error_response(503, message)
    raise error


def _explain(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, InputError):
        status = 503 if isinstance(error, StorageError) else 404 if isinstance(error, UnknownTextError) else 422
        return error_response(status, str(error))
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        if len(first["loc"]) < 2 or first["type"] == "json_invalid":
            return error_response(422, "Send a JSON object, with Content-Type: application/json.")
        return error_response(422, f"{quote(first['loc'][1])} is wrong: {first['msg']}.")
    if isinstance(error, HTTPException):
        return error_response(error.status_code, error.detail)
    return error_response(500, "The server failed; its terminal has the details. Try again.")
