//! The static library around an object file.

use ar_archive_writer::{
    ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream,
};

use crate::target::{System, Target};

pub fn archive(target: &Target, object: Vec<u8>) -> std::io::Result<Vec<u8>> {
    let kind = match target.system() {
        System::MacOs | System::Ios => ArchiveKind::Darwin,
        System::WindowsMsvc => ArchiveKind::Coff,
        System::Linux | System::Android | System::WindowsGnu => ArchiveKind::Gnu,
    };
    let mut archive = std::io::Cursor::new(Vec::with_capacity(object.len() + 1024));
    let member = NewArchiveMember::new(object, &DEFAULT_OBJECT_READER, "module.o".to_owned());
    write_archive_to_stream(&mut archive, &[member], kind, false, None)?;
    Ok(archive.into_inner())
}
