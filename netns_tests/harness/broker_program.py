"""Run by Salt's Python, for its pyzmq: broker_program.py MASTER PUBLISH_PORT REQUEST_PORT."""

import os
import sys
import threading

import zmq


def forward(to_minions: int, to_master: int, master: str, port: str) -> None:
    context = zmq.Context.instance()
    back = context.socket(to_master)
    handshakes = back.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED)
    back.connect(f"tcp://{master}:{port}")
    front = context.socket(to_minions)
    if to_minions == zmq.XPUB:
        front.setsockopt(zmq.XPUB_VERBOSER, 1)
    front.bind(f"tcp://*:{port}")
    handshakes.recv_multipart()
    back.disable_monitor()
    os.write(1, f"port {port} is connected to the master\n".encode())
    zmq.proxy(front, back)


if __name__ == "__main__":
    address, publish_port, request_port = sys.argv[1:]
    threading.Thread(target=forward, args=(zmq.XPUB, zmq.XSUB, address, publish_port)).start()
    forward(zmq.ROUTER, zmq.DEALER, address, request_port)
