"""The few calls of Aravis 0.8 that we use.

They go through ctypes, so that a GenICam camera needs only the system's library: PyGObject has no wheels.
"""

import ctypes
import functools
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

from limeline.errors import InputError

LIBRARY = "libaravis-0.8.so.0"


class AravisError(Exception):
    pass


class _GError(ctypes.Structure):
    _fields_ = (("domain", c_uint), ("code", c_int), ("message", c_char_p))


_ERROR = POINTER(POINTER(_GError))
# The result, then the arguments.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "arv_update_device_list": (None,),
    "arv_get_n_devices": (c_uint,),
    "arv_get_device_id": (c_char_p, c_uint),
    "arv_get_device_serial_nbr": (c_char_p, c_uint),
    "arv_camera_new": (c_void_p, c_char_p, _ERROR),
    "arv_camera_get_device": (c_void_p, c_void_p),
    "arv_camera_is_feature_available": (c_int, c_void_p, c_char_p, _ERROR),
    "arv_camera_is_gv_device": (c_int, c_void_p),
    "arv_camera_gv_auto_packet_size": (c_uint, c_void_p, _ERROR),
    "arv_camera_set_frame_rate": (None, c_void_p, c_double, _ERROR),
    "arv_camera_get_frame_rate": (c_double, c_void_p, _ERROR),
    "arv_camera_set_exposure_time": (None, c_void_p, c_double, _ERROR),
    "arv_camera_get_exposure_time": (c_double, c_void_p, _ERROR),
    "arv_camera_set_gain": (None, c_void_p, c_double, _ERROR),
    "arv_camera_get_gain": (c_double, c_void_p, _ERROR),
    "arv_camera_set_trigger": (None, c_void_p, c_char_p, _ERROR),
    "arv_camera_clear_triggers": (None, c_void_p, _ERROR),
    "arv_camera_software_trigger": (None, c_void_p, _ERROR),
    "arv_camera_get_payload": (c_uint, c_void_p, _ERROR),
    "arv_camera_create_stream": (c_void_p, c_void_p, c_void_p, c_void_p, _ERROR),
    "arv_camera_start_acquisition": (None, c_void_p, _ERROR),
    "arv_camera_stop_acquisition": (None, c_void_p, _ERROR),
    "arv_device_get_feature": (c_void_p, c_void_p, c_char_p),
    "arv_gc_feature_node_set_value_from_string": (None, c_void_p, c_char_p, _ERROR),
    "arv_gc_feature_node_get_value_as_string": (c_char_p, c_void_p, _ERROR),
    "arv_stream_push_buffer": (None, c_void_p, c_void_p),
    "arv_stream_timeout_pop_buffer": (c_void_p, c_void_p, c_uint64),
    "arv_buffer_new_allocate": (c_void_p, c_size_t),
    "arv_buffer_get_status": (c_int, c_void_p),
    "arv_buffer_get_data": (POINTER(ctypes.c_uint8), c_void_p, POINTER(c_size_t)),
    "g_object_unref": (None, c_void_p),
    "g_error_free": (None, c_void_p),
}


def call(name: str, *arguments: Any) -> Any:
    """Text goes in and comes out as str, and a GError is raised as an AravisError."""
    function, error = getattr(_library(), name), POINTER(_GError)()
    encoded = [argument.encode() if isinstance(argument, str) else argument for argument in arguments]
    result = function(*encoded, *([byref(error)] if _SIGNATURES[name][-1] is _ERROR else []))
    if error:
        message = error.contents.message.decode(errors="replace")
        _library().g_error_free(error)
        raise AravisError(message)
    return result.decode(errors="replace") if isinstance(result, bytes) else result


@functools.cache
def _library() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(LIBRARY)
    except OSError as error:
        raise InputError("A GenICam camera needs Aravis 0.8. Run: sudo apt install libaravis-0.8-0") from error
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library
