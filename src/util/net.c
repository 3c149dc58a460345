#include "util/net.h"

#include "util/text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#define MAX_IPS 64
#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

static char *outward_ips(void)
{
	struct ifaddrs *interfaces;
	char *ips = NULL;

	if (getifaddrs(&interfaces))
		return NULL;
	for (const struct ifaddrs *it = interfaces; it; it = it->ifa_next) {
		const struct sockaddr_in *ip = (const struct sockaddr_in *)it->ifa_addr;

		if (ip && ip->sin_family == AF_INET &&
		    (it->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP)
			text_append(&ips, ",", "%s", inet_ntoa(ip->sin_addr));
	}
	freeifaddrs(interfaces);
	return ips;
}

int net_listen(bool loopback_only, char **address)
{
	struct sockaddr_in local = {
		.sin_family = AF_INET,
		.sin_addr.s_addr = htonl(loopback_only ? INADDR_LOOPBACK : INADDR_ANY),
	};
	socklen_t size = sizeof(local);
	const int fd = socket(AF_INET, SOCK_STREAM | SOCKET_FLAGS, 0);

	if (fd < 0)
		return -errno;
	if (bind(fd, (struct sockaddr *)&local, size) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, (struct sockaddr *)&local, &size)) {
		const int error = errno;

		close(fd);
		return -error;
	}
	AUTO_TEXT ips = loopback_only ? NULL : outward_ips();

	*address = text_format("%s:%d", ips ? ips : "127.0.0.1", ntohs(local.sin_port));
	return fd;
}

static int without_delay(int fd)
{
	const int on = 1;

	if (fd >= 0)
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	return fd;
}

int net_accept(int listener)
{
	return without_delay(accept4(listener, NULL, NULL, SOCKET_FLAGS));
}

/* Returns the socket or -errno. */
static int begin_connect(const char *ip, int port)
{
	struct sockaddr_in peer = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};

	if (!inet_aton(ip, &peer.sin_addr))
		return -EINVAL;
	const int fd = socket(AF_INET, SOCK_STREAM | SOCKET_FLAGS, 0);

	if (fd >= 0 &&
	    (!connect(fd, (struct sockaddr *)&peer, sizeof(peer)) || errno == EINPROGRESS))
		return fd;
	const int error = errno;

	close(fd);
	return -error;
}

static int first_connected(struct pollfd *attempts, int count, double deadline)
{
	int error = ETIMEDOUT;

	for (int left = count; left && poll(attempts, count, clock_ms_until(deadline)) > 0;) {
		for (int i = 0; i < count; i++) {
			const int fd = attempts[i].fd;
			socklen_t size = sizeof(error);

			if (!attempts[i].revents)
				continue;
			attempts[i].fd = -1;
			left--;
			if (!getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size) && !error)
				return without_delay(fd);
			close(fd);
		}
	}
	return -error;
}

int net_connect(const char *address, double seconds)
{
	AUTO_TEXT ips = text_format("%s", address);
	char *colon = strrchr(ips, ':');
	struct pollfd attempts[MAX_IPS];
	int count = 0, result = -EINVAL;
	long long port;

	if (!colon || !text_to_integer(colon + 1, 1, UINT16_MAX, &port))
		return -EINVAL;
	*colon = '\0';
	for (char *rest = ips; rest && count < MAX_IPS;) {
		result = begin_connect(strsep(&rest, ","), (int)port);
		if (result >= 0)
			attempts[count++] = (struct pollfd){.fd = result, .events = POLLOUT};
	}
	if (count)
		result = first_connected(attempts, count, clock_now() + seconds);
	for (int i = 0; i < count; i++)
		if (attempts[i].fd >= 0)
			close(attempts[i].fd);
	return result;
}
