"""A probe with Aravis's own fake GigE Vision camera beside it. Run it only in a namespace: discovery broadcasts."""

import ctypes
import socket

from probe import serve

from limeline.capture.aravis import LIBRARY

assert {name for _, name in socket.if_nameindex()} <= {"lo", "sit0", "tunl0", "ip6tnl0"}
aravis = ctypes.CDLL(LIBRARY)
aravis.arv_gv_fake_camera_new.restype = ctypes.c_void_p
cameras = []


def plug():
    cameras.append(aravis.arv_gv_fake_camera_new(b"127.0.0.1", b"LIME01"))


def unplug():
    aravis.g_object_unref(ctypes.c_void_p(cameras.pop()))


plug()
serve(plug=plug, unplug=unplug)
