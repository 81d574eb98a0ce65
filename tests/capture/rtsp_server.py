"""Serves a still scene in H.264 on loopback. It runs on the system's Python, which has GStreamer."""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtsp", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtsp, GstRtspServer  # noqa: E402

Gst.init(None)
# With no further key frames and a fixed quantiser, the decoded pictures are the same to the last bit.
PIPELINE = (
    "videotestsrc is-live=true pattern=smpte75 ! video/x-raw,format=I420,width=320,height=240,framerate=30/1 "
    "! x264enc tune=zerolatency speed-preset=ultrafast pass=quant key-int-max=9999 ! rtph264pay name=pay0"
)
Gst.parse_launch(PIPELINE)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=sys.argv[1])
factory = GstRtspServer.RTSPMediaFactory()
factory.set_launch(f"( {PIPELINE} )")
factory.set_protocols(GstRtsp.RTSPLowerTrans.TCP)  # TCP alone, so that no other port is opened
server.get_mount_points().add_factory("/belt", factory)
assert server.attach(None)
print("ready", flush=True)
GLib.MainLoop().run()
