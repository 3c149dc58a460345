/* The TCP sockets of the watchdog line. An address is "IP[,IP]...:PORT". */
#ifndef BINDCHECK_UTIL_NET_H
#define BINDCHECK_UTIL_NET_H

#include "util/base.h"

/* Listens on a free port and sets *address. Returns the socket or -errno. */
int net_listen(bool loopback_only, char **address);
/* A new connection, or -1 if none is waiting. */
int net_accept(int listener);
/* Tries every IP at once, since a host has some that its peers cannot reach. Returns the first
 * socket to connect, or -errno. */
int net_connect(const char *address, double seconds);

#endif
