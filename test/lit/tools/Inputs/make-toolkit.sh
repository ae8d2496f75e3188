#!/bin/sh
# make-toolkit.sh FOLDER RELEASE: a toolkit whose ptxas writes its release and arguments as a cubin,
# and fails when given --fail.
mkdir -p "$1/bin"
cat >"$1/bin/ptxas" <<END
#!/bin/sh
case "\$*" in
--version) echo "Cuda compilation tools, release $2, V$2.1" ;;
*--fail*) echo "ptxas fatal: as asked" >&2; exit 255 ;;
*) for output; do :; done; echo "$2 \$*" >"\$output" ;;
esac
END
chmod +x "$1/bin/ptxas"
