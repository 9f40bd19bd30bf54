from pygpu._peers.redirect import take_over

take_over(__name__)
