"""GigE Vision and USB3 Vision cameras, through Aravis."""

import contextlib
import ctypes
import re
import time

import cv2
import numpy as np

from limeline.capture.aravis import AravisError, call
from limeline.capture.camera import Grab, ReadBack, Setting, agrees, check_settings, patience_s
from limeline.config.camera import CameraConfig
from limeline.errors import InputError, first_line

_BUFFERS = 8
# GenICam names a mosaic by its first row, and OpenCV's two-letter names go by its second.
_FORMATS = {
    "BayerRG8": (1, cv2.COLOR_BayerRGGB2BGR),
    "BayerBG8": (1, cv2.COLOR_BayerBGGR2BGR),
    "BayerGR8": (1, cv2.COLOR_BayerGRBG2BGR),
    "BayerGB8": (1, cv2.COLOR_BayerGBRG2BGR),
    "RGB8": (3, cv2.COLOR_RGB2BGR),
    "RGB8Packed": (3, cv2.COLOR_RGB2BGR),
    "BGR8": (3, None),
    "BGR8Packed": (3, None),
    "Mono8": (1, cv2.COLOR_GRAY2BGR),
}
_MODE = {"pixel_format": "PixelFormat", "width_px": "Width", "height_px": "Height"}
# Aravis knows each maker's own names for these.
_CONTROLS = {"exposure_us": "exposure_time", "gain": "gain", "fps": "frame_rate"}
_AUTOMATIC = {"exposure_us": "ExposureAuto", "gain": "GainAuto", "white_balance_k": "BalanceWhiteAuto"}


class GenicamCamera:
    def __init__(self, name: str, config: CameraConfig) -> None:
        self._name, self._config = name, config
        self._camera = self._stream = None
        self._triggered_s = 0.0
        try:
            self._camera = call("arv_camera_new", _device_id(name.removeprefix("genicam:")))
            self._apply()
            self.read_back = self._read_back()
            self._start()
        except AravisError as error:
            self.close()
            raise InputError(
                f"Cannot open camera {name}: {first_line(error)}. "
                "Check its cable, the settings in [camera], and that no other program has it."
            ) from error
        except InputError:
            self.close()
            raise

    def grab(self) -> Grab | None:
        deadline_s = time.monotonic() + patience_s(self._config)
        with contextlib.suppress(AravisError):
            while time.monotonic() < deadline_s:
                if self._config.trigger == "Software":
                    self._trigger()
                if buffer := call("arv_stream_timeout_pop_buffer", self._stream, 200_000):
                    image = self._image(buffer)
                    call("arv_stream_push_buffer", self._stream, buffer)
                    if image is not None:
                        return Grab(image)
        return None

    def close(self) -> None:
        if self._stream:
            with contextlib.suppress(AravisError):
                call("arv_camera_stop_acquisition", self._camera)
        for handle in filter(None, (self._stream, self._camera)):
            call("g_object_unref", handle)
        self._camera = self._stream = None

    def _apply(self) -> None:
        config = self._config
        self._set("AcquisitionMode", "Continuous")
        for key, feature in _MODE.items():
            if getattr(config, key) is not None:
                self._set(feature, getattr(config, key))
        if config.exposure_us is not None:  # the others would make up for a fixed exposure
            for feature in _AUTOMATIC.values():
                if self._get(feature) is not None:
                    self._set(feature, "Off")
        for key, control in _CONTROLS.items():
            if getattr(config, key) is not None:
                call(f"arv_camera_set_{control}", self._camera, getattr(config, key))
        if config.trigger:
            call("arv_camera_set_trigger", self._camera, config.trigger)
        elif self._get("TriggerMode") is not None:
            call("arv_camera_clear_triggers", self._camera)
        for feature, value in (setting.split("=") for setting in config.features):
            self._set(feature, value)
            if not agrees(actual := str(self._get(feature)), value):
                raise InputError(f"Camera {self._name} gives {feature}={actual}, not {value}. Correct camera.features.")

    def _read_back(self) -> ReadBack:
        self._format = str(self._get("PixelFormat"))
        if self._format not in _FORMATS:
            raise InputError(f"Camera {self._name} gives {self._format}. Set camera.pixel_format to {list(_FORMATS)}.")
        self._shape = int(self._get("Height") or 0), int(self._get("Width") or 0), _FORMATS[self._format][0]
        found: dict[str, Setting | None] = dict.fromkeys([*_CONTROLS, "white_balance_k", "focus"])
        found.update(pixel_format=self._format, height_px=self._shape[0], width_px=self._shape[1])
        found["trigger"] = self._get("TriggerSource") if self._get("TriggerMode") == "On" else None
        for key, control in _CONTROLS.items():
            with contextlib.suppress(AravisError):
                found[key] = call(f"arv_camera_get_{control}", self._camera)
        if self._config.trigger:
            del found["fps"]  # the trigger sets the pace
        check_settings(self._name, self._config, found)
        automatic = tuple(key for key, feature in _AUTOMATIC.items() if self._get(feature) not in (None, "Off"))
        return ReadBack({key: value for key, value in found.items() if value is not None}, automatic)

    def _start(self) -> None:
        sized = any(setting.startswith("GevSCPSPacketSize=") for setting in self._config.features)
        if call("arv_camera_is_gv_device", self._camera) and not sized:
            call("arv_camera_gv_auto_packet_size", self._camera)
        payload = call("arv_camera_get_payload", self._camera)
        self._stream = call("arv_camera_create_stream", self._camera, None, None)
        for _ in range(_BUFFERS):
            call("arv_stream_push_buffer", self._stream, call("arv_buffer_new_allocate", payload))
        call("arv_camera_start_acquisition", self._camera)

    def _trigger(self) -> None:
        time.sleep(max(0.0, self._triggered_s + 1 / (self._config.fps or 30) - time.monotonic()))
        self._triggered_s = time.monotonic()
        call("arv_camera_software_trigger", self._camera)

    def _image(self, buffer: int) -> np.ndarray | None:
        """A copy, since the buffer is filled again. None if packets were lost."""
        size = ctypes.c_size_t()
        data = call("arv_buffer_get_data", buffer, ctypes.byref(size))
        if call("arv_buffer_get_status", buffer) != 0 or size.value < np.prod(self._shape):
            return None
        raw, conversion = np.ctypeslib.as_array(data, self._shape), _FORMATS[self._format][1]
        return raw.copy() if conversion is None else cv2.cvtColor(raw, conversion)

    def _node(self, feature: str) -> int | None:
        if not call("arv_camera_is_feature_available", self._camera, feature):
            return None
        return call("arv_device_get_feature", call("arv_camera_get_device", self._camera), feature)

    def _get(self, feature: str) -> str | None:
        node = self._node(feature)
        return call("arv_gc_feature_node_get_value_as_string", node) if node else None

    def _set(self, feature: str, value: object) -> None:
        if not (node := self._node(feature)):
            raise InputError(f"Camera {self._name} has no feature {feature!r}. List them with: arv-tool-0.8 features")
        call("arv_gc_feature_node_set_value_from_string", node, str(value))


def _device_id(wanted: str) -> str | None:
    """None takes the first camera found."""
    if not wanted or re.fullmatch(r"([0-9]{1,3}\.){3}[0-9]{1,3}", wanted):
        return wanted or None
    call("arv_update_device_list")
    indices = range(call("arv_get_n_devices"))
    found = {call("arv_get_device_id", index): call("arv_get_device_serial_nbr", index) for index in indices}
    for device, serial in found.items():
        if wanted in (device, serial):
            return str(device)
    # Aravis would take an unknown serial number for an address, and call that host.
    raise AravisError(f"the serial numbers in reach are {sorted(found.values())}")
