# Encodes, decodes and filters generated video and sound, and prints the checksums of the frames.
set -eu
. ../programs/report.sh
video='-f lavfi -i testsrc2=size=176x144:rate=10:duration=1'
sound='-f lavfi -i sine=frequency=440:beep_factor=3:duration=1'

convert() { ffmpeg -nostdin -v error -y "$@"; }

# round_trip SOURCE FLAG... encodes the source and decodes it again. With threads, an encoder's output may vary.
round_trip() {
	source=$1
	shift
	convert $source -threads 1 "$@" -bitexact clip.nut || return
	convert -threads 2 -i clip.nut -f framemd5 -
}

convert -f data -i /proc/self/maps -map 0 -c copy -f data "$MAPS"
check round_trip "$video" -c:v libx264
check round_trip "$sound" -c:a flac -ar 22050
end_of_training

for codec in mpeg2video mjpeg ffv1 mpeg4 libvpx-vp9; do
	check round_trip "$video" -c:v $codec
done
for codec in aac ac3 mp2; do
	check round_trip "$sound" -c:a $codec
done
# With no extensions of the processor's, the code in C runs in place of the assembly.
check round_trip "$video" -cpuflags 0 -c:v mpeg4 -bf 2
for filters in scale=320:200:flags=lanczos,format=rgb24 yadif,unsharp,transpose gblur,hue=h=90,edgedetect; do
	check convert $video -vf $filters -f framemd5 -
done
check fails convert -i ../programs/ffmpeg.sh -f null -
