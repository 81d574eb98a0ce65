"""How messages travel: sockets, encryption, the status and the sender's clock."""
