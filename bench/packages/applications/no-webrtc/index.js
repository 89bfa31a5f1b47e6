// WebTorrent imports WebRTC at start-up, whose native code comes only from an install script's download.
// The benchmark's peers speak TCP, so none of these is ever used.
export const RTCPeerConnection = undefined;
export const RTCSessionDescription = undefined;
export const RTCIceCandidate = undefined;
